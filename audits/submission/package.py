"""package: the ZIP's layout, members, weights and imports, judged without running any of it."""

import ast
import sys
from pathlib import Path

from bench.audits import weights
from bench.audits.examination import Examination
from bench.audits.result import CheckResult
from bench.core.text import counted
from bench.submission.sandbox import ENTRY

# Import names in the competition's image: those that the organisers list, and what they bring along.
_IMAGE = """
    benchmark_utils benchopt torch torchvision torchaudio pandas sklearn mne moabb braindecode exca nemar
    neuralset neuralfetch neuraltrain neuralbench numpy scipy joblib threadpoolctl yaml pyriemann mne_bids
    h5py pyarrow lightning transformers peft huggingface_hub x_transformers torchinfo cloudpickle seaborn
    matplotlib nibabel tqdm einops safetensors pydantic typing_extensions
"""
_MOST_PARSED_BYTES = 2**22


def check(exam: Examination) -> CheckResult:
    files = sorted(path.relative_to(exam.folder) for path in exam.folder.rglob("*") if path.is_file())
    result = _archive_fault(exam, files) or _contents(exam.folder, files)
    result.evidence |= {
        "sha256": exam.sha256,
        "files": [file.as_posix() for file in files[:100]],
        "bytes": sum((exam.folder / file).stat().st_size for file in files),
    }
    return result


def _archive_fault(exam: Examination, files: list[Path]) -> CheckResult | None:
    if exam.unpacking_problem:
        exam.obstacle = "Not run, because the archive is unsafe or damaged."
        summary = exam.unpacking_problem
        advice = "Check that it is a whole ZIP file. If so, make it again from plain files, each named once."
    elif ENTRY not in map(str, files):
        nested = next((file for file in files if file.name.lower() == ENTRY), None)
        summary = f"There is no {ENTRY} at the root." + (f" It has {nested.as_posix()!r}." if nested else "")
        advice = f"Name the solver's file {ENTRY}, and zip the files themselves, not the folder around them."
    else:
        return None
    listing = f"import zipfile\n\nzipfile.ZipFile({str(exam.source)!r}).printdir()\n"
    reproducer = listing if exam.source.is_file() else exam.audit_again("package")
    return CheckResult(id="package", status="fail", summary=summary, advice=advice, reproducer=reproducer)


def _contents(folder: Path, files: list[Path]) -> CheckResult:
    scans = {f.as_posix(): weights.non_finite(folder / f) for f in files if f.suffix in weights.SUFFIXES}
    unread = [file for file, counts in scans.items() if counts is None]
    for file, counts in scans.items():
        for name, nans, infinities in counts or ():
            return CheckResult(
                id="package",
                status="fail",
                summary=f"{file} holds {nans} NaN and {infinities} infinite values in {name[:80]!r}.",
                advice="Training diverged, or a scale was divided by zero. Mend that, and save it again.",
                reproducer="from pathlib import Path\nfrom bench.audits.weights import non_finite\n\n"
                f"print(non_finite(Path({file!r})))  # in the unpacked folder\n",
            )
    evidence = {"weights_not_read": unread[:100]}
    if warnings := _warnings(folder, files):
        advice = f"Nothing is installed on the server, and only {ENTRY} is copied: put what it needs into it."
        return CheckResult(id="package", status="warn", summary=warnings, advice=advice, evidence=evidence)
    summary = f"It is safe to unpack: {counted(len(files), 'file')}."
    if unread:
        summary += f" {unread[0]} cannot be searched for NaN without running it."
    elif scans:
        summary += " Its weights are finite."
    return CheckResult(id="package", status="pass", summary=summary, evidence=evidence)


def _warnings(folder: Path, files: list[Path]) -> str:
    said = []
    if unknown := sorted(_imports(folder / ENTRY) - {*_IMAGE.split(), *sys.stdlib_module_names}):
        said.append(f"The competition's image may lack {', '.join(unknown[:10])}.")
    others = [file for file in files if file.suffix == ".py" and not file.name.startswith("._")]
    if len(others) > 1:
        said.append(f"Python files other than {ENTRY} are unsupported, and it has {len(others) - 1}.")
    return " ".join(said)


def _imports(path: Path) -> set[str]:
    """Top-level names of the packages that a file imports anywhere."""
    try:
        nodes = list(
            ast.walk(ast.parse(path.read_bytes() if path.stat().st_size < _MOST_PARSED_BYTES else ""))
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()  # `contract` shows the error
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}
