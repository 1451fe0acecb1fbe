"""package: a ZIP's layout, members, weights and imports, judged without running any of it."""

import ast
import sys
from pathlib import Path

from bench.audits import weights
from bench.audits.examination import Examination
from bench.audits.result import CheckResult
from bench.core.text import counted
from bench.submission.model_file import ENTRY

_MOST_PARSED_BYTES = 2**22
_MOST_LISTED = 100


def check(exam: Examination) -> CheckResult:
    if exam.candidate.is_zip:
        files = sorted(path.relative_to(exam.folder) for path in exam.folder.rglob("*") if path.is_file())
        result = _archive_fault(exam, files) or _zip_contents(exam, files)
    else:
        files = [Path(exam.candidate.file.path.resolve().name)]
        result = _single_file(exam, files[0])
    result.evidence |= {
        "sha256": exam.candidate.sha256,
        "files": [file.as_posix() for file in files[:_MOST_LISTED]],
        "bytes": sum((exam.folder / file).stat().st_size for file in files),
    }
    return result


def _archive_fault(exam: Examination, files: list[Path]) -> CheckResult | None:
    if exam.candidate.unpacking_problem:
        summary = exam.candidate.unpacking_problem
        advice = "Check that it is a whole ZIP file. If so, make it again from plain files, each named once."
    elif ENTRY not in map(str, files):
        summary = f"There is no {ENTRY} at the root."
        nested = [file for file in files if file.name.lower() == ENTRY]
        if nested:
            summary += f" It has {nested[0].as_posix()!r}."
        advice = f"Name the solver's file {ENTRY}, and zip the files themselves, not the folder around them."
    else:
        return None
    source = exam.candidate.file.path
    listing = f"import zipfile\n\nzipfile.ZipFile({str(source)!r}).printdir()\n"
    reproducer = listing if source.is_file() else exam.audit_again("package")
    return CheckResult(id="package", status="fail", summary=summary, advice=advice, reproducer=reproducer)


def _single_file(exam: Examination, file: Path) -> CheckResult:
    kind = exam.candidate.file.format
    # Other formats cannot be read safely, or hold NaN for sound reasons, as fitted estimators do.
    arrays = weights.value_counts(exam.folder / file) if kind in ("torchscript", "torch-pickle") else None
    summary = f"It is one file, of the format {kind}, and is opened only in confinement."
    return _divergence(file, arrays) or CheckResult(id="package", status="pass", summary=summary)


def _zip_contents(exam: Examination, files: list[Path]) -> CheckResult:
    weight_files = [file for file in files if file.suffix in weights.SUFFIXES]
    unread = []
    for file in weight_files:
        arrays = weights.value_counts(exam.folder / file)
        failure = _divergence(file, arrays)
        if failure:
            return failure
        if arrays is None:
            unread.append(file.as_posix())
    evidence = {"weights_not_read": unread[:_MOST_LISTED]}
    warnings = _warnings(exam, files)
    if warnings:
        advice = f"Nothing is installed on the server, and only {ENTRY} is copied: put what it needs into it."
        return CheckResult(id="package", status="warn", summary=warnings, advice=advice, evidence=evidence)
    summary = f"It is safe to unpack: {counted(len(files), 'file')}."
    if unread:
        summary += f" {unread[0]} cannot be searched for NaN without running it."
    elif weight_files:
        summary += " Its weights have not diverged."
    return CheckResult(id="package", status="pass", summary=summary, evidence=evidence)


def _divergence(file: Path, arrays: list[weights.ValueCounts] | None) -> CheckResult | None:
    array = next((array for array in arrays or () if array.diverged), None)
    if array is None:
        return None
    name = file.as_posix()
    return CheckResult(
        id="package",
        status="fail",
        summary=f"{name} holds {array.nan} NaN and {array.infinite} infinite values in {array.name[:80]!r}.",
        advice="Training diverged, or a scale was divided by zero. Mend that, and save it again.",
        reproducer="from pathlib import Path\nfrom bench.audits.weights import non_finite\n\n"
        f"print(non_finite(Path({name!r})))  # in the model's folder\n",
    )


def _warnings(exam: Examination, files: list[Path]) -> str:
    sentences = []
    packages = exam.candidate.profile.packages
    if packages is not None:
        unknown = sorted(_imports(exam.folder / ENTRY) - {*packages, *sys.stdlib_module_names})
        if unknown:
            sentences.append(f"The server may lack {', '.join(unknown[:10])}.")
    # macOS adds a file named ._NAME for each member.
    sources = [file for file in files if file.suffix == ".py" and not file.name.startswith("._")]
    if len(sources) > 1:
        sentences.append(f"Python files other than {ENTRY} are unsupported, and it has {len(sources) - 1}.")
    return " ".join(sentences)


def _imports(path: Path) -> set[str]:
    """Top-level names of the packages that a file imports anywhere."""
    if path.stat().st_size >= _MOST_PARSED_BYTES:
        return set()
    try:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return set()  # `contract` shows the error
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}
