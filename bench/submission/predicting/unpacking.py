"""Opens a ZIP and checks that it can run here, without running any of its code."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from bench.core.errors import InputError
from bench.results.finding import Finding
from bench.sandbox.archive import unpacked_copy
from bench.sandbox.errors import ProgramError
from bench.submission.manifest import MANIFEST, STATE, Manifest, read_manifest
from bench.submission.model_file import ENTRY

# Decoders that the first release packaged give only classes. This goes at the end of the unpacked copy.
# It asks for one window at a time, since such a ZIP does not say whether its predictor takes batches.
_FIRST_RELEASE_PROBABILITIES = """

def predict_proba_of_first_release(self, windows):
    x = np.ascontiguousarray(np.asarray(windows)[:, self.channels], dtype=np.float32)
    answers = []
    for row in range(len(x)):
        window = x[row : row + 1]
        features = {name: function(window, **options) for name, (function, options) in self.features.items()}
        answers.append(self.predictor.predict_proba(features))
    probability = np.vstack(answers)
    self.chosen_classes = probability.argmax(axis=1)
    return probability


PackagedDecoder.predict_proba = predict_proba_of_first_release
"""


@dataclass(frozen=True, eq=False)
class Unpacked:
    path: Path  # as the user named it
    folder: Path
    manifest: Manifest
    findings: list[Finding]

    @property
    def is_ours(self) -> bool:
        """Whether bench wrote its code. If not, it is a submission that was trained by its `fit`."""
        return (self.folder / STATE).is_file() and not self.manifest.is_submission


@contextmanager
def unpacked(path: str | Path) -> Iterator[Unpacked]:
    """A ZIP of `bench package`, in a temporary folder."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    with ExitStack() as resources:
        try:
            folder = resources.enter_context(unpacked_copy(path))
            manifest = read_manifest(folder)
        except ProgramError as error:
            raise InputError(f"{path} is not usable. {error}") from error
        if manifest is None or not (folder / ENTRY).is_file():
            raise InputError(
                f"{path} lacks {MANIFEST} or {ENTRY}, so its input and its classes are unknown. "
                "Give a ZIP that `bench package` wrote."
            )
        _require_libraries(manifest, path)
        package = Unpacked(path, folder, manifest, version_findings(manifest, path))
        if package.is_ours and manifest.libraries is None:
            with (folder / ENTRY).open("a", encoding="utf-8") as source:
                source.write(_FIRST_RELEASE_PROBABILITIES)
        yield package


def version_findings(manifest: Manifest, path: Path) -> list[Finding]:
    """A warning if a library has another version here."""
    different = []
    for name, trained_with in (manifest.libraries or {}).items():
        installed = _installed_version(name)
        if installed is not None and _release(installed) != _release(trained_with):
            different.append(f"{name} {trained_with} (here {installed})")
    if not different:
        return []
    sentence = f"{path.name} was trained with {', '.join(different)}. Its answers may differ here."
    return [Finding("library-versions", "warning", sentence)]


def _require_libraries(manifest: Manifest, path: Path) -> None:
    needed = (manifest.libraries or {}).items()
    missing = [f"{name}=={_release(version)}" for name, version in needed if _installed_version(name) is None]
    if missing:
        raise InputError(f"{path} needs libraries that this Python lacks. Install {' '.join(missing)}.")


def _installed_version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except (metadata.PackageNotFoundError, ValueError):
        return None


def _release(version: str) -> str:
    """Without the name of a build, as in torch's 2.9.0+cpu."""
    return version.partition("+")[0]
