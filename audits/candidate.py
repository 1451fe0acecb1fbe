"""The model under audit, with all that is settled about it before any check runs."""

from dataclasses import dataclass, field
from pathlib import Path

from bench.audits.profile import TaskProfile
from bench.data.windows import Windows
from bench.sandbox.errors import Unsupported
from bench.submission.manifest import Manifest
from bench.submission.model_file import ModelFile
from bench.submission.sandbox import Convention, Sandbox
from bench.submission.task import Task

_OPTIONAL_READERS = ("onnxruntime", "skops")  # of model formats; bench does not install them


@dataclass(frozen=True, eq=False)
class Candidate:
    file: ModelFile
    sha256: str
    sandbox: Sandbox
    profile: TaskProfile
    task: Task
    task_from: str  # data, options, zip, model, default for the profile's, or guess if it did not open
    data: Windows | None = None
    manifest: Manifest | None = None
    convention: Convention | None = None  # of a model that is not a ZIP
    unpacking_problem: str = ""
    assumed: list[str] = field(default_factory=list)  # what nothing told of the task, a sentence each

    @property
    def is_zip(self) -> bool:
        return self.file.format == "zip"

    @property
    def unit(self) -> str:
        """That of the EEG which the model is given."""
        return self.convention.form.get("unit", "uV") if self.convention else "uV"

    def limit_of_audit(self, error: Unsupported) -> str:
        """Why the error is no fault of the model; or "" if it would happen on the server too."""
        if error.installed:
            lack = f"Another version of {error.package} may have what it asks for"
        elif self._may_rely_on(error.package):
            lack = f"This Python lacks {error.package}"
        else:
            return ""
        remedy = "Give --python the environment that the model runs in"
        if error.package in _OPTIONAL_READERS and not error.installed:
            remedy += f", or run: pip install {error.package}"
        elif not self.is_zip and not error.installed:
            remedy += ". If the module is your own, add the folder that holds it to PYTHONPATH"
        return f"{lack}. That is a limit of this audit, and not a fault of the model. {remedy}. {error}"

    def _may_rely_on(self, package: str) -> bool:
        if not self.is_zip:
            return True
        if self.profile.packages is not None:
            return package in self.profile.packages
        members = {Path(path).stem for path in self.sandbox.folder.iterdir()}
        return package not in members | {"bench", "__main__"}
