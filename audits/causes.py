"""From what went wrong in a model to the likely cause and cure."""

import re

from bench.sandbox.errors import OverLimit, ProgramError

OVER_LIMIT = (
    "Raise --timeout or --memory: the budget covers every check, which is thousands of windows. "
    "If that does not help, look for a loop that never ends or state that keeps growing."
)
_GENERAL_CURE = "Run the reproducer, and mend the line that it shows."
# Errors of Python and of libraries, known by their text. The first that is found decides, and only the
# advice depends on it. An error that bench raises carries its own advice.
_CURES = {
    r"Read-only file system": "The model's folder is read-only. Keep state in memory.",
    r"(?i)huggingface|HF_HUB_OFFLINE|LocalEntryNotFound": (
        "The audit has no network. Download the weights into your Hugging Face cache first, or ship them."
    ),
    r"Network is unreachable|name resolution": "Ship what it fetches with the model.",
    r"(?i)NotFitted|not fitted": "Fit the model before you save it.",
}
_SERVER_CURES = {
    r"'NoneType' object has no attribute '__dict__'": (
        "Remove `from __future__ import annotations`: with it, @dataclass fails in the server's first import."
    ),
    r"Can't get attribute|No module named '(__main__|submission|_sub\w*)'|Unsupported global": (
        "A pickle names a class of the submission, whose module has another name on the server. "
        "Ship arrays or a state dict."
    ),
    r"No module named|cannot import name|import of \S+ halted": (
        "Only submission.py is copied, and nothing is installed on the server. Move that code into it; or, "
        "if the server has the package, give --python an environment that has it too."
    ),
    r"FileNotFoundError|No such file": (
        'Open files as meta["submission_dir"] / name, never through __file__ or the working folder, and '
        "check the name and its letter case."
    ),
    r"'weights_dir'": 'meta has no "weights_dir". Use meta["submission_dir"].',
    r"'submission_dir'": (
        'The server gives set_objective no "submission_dir". Call super().set_objective(...) first, and read '
        'self.meta["submission_dir"]; or load the weights in load_model.'
    ),
    r"cannot be deep-copied": (
        "Each session gets a deep copy. Keep locks, open files and non-leaf tensors out of the model."
    ),
    r"(?i)cuda|nvidia": 'Audits use the CPU. Use meta["device"], also as the map_location of torch.load.',
    r"must define load_model": "Define load_model(self, meta), and return the model from it.",
    r"no attribute 'predict'": "load_model must return an object that has predict(X).",
}
_FILE_CURES = {
    r"FileNotFoundError|No such file|Permission denied": (
        "A confined model can read only code, and what lies beside a file.py: weights, and files whose "
        "names it spells. Keep what it needs in the fitted model, or open it from such a file.py:name."
    ),
    r"(?i)cuda|nvidia": "Audits use the CPU. Load the model with map_location='cpu'.",
}
_SHAPE_CURES = {
    r"(?i)shape|size|dimension|broadcast|features|channels": (
        "The model may be built for other windows. Give its data with --data, or their --geometry."
    ),
}


def cure_for(error: ProgramError, is_zip: bool) -> str:
    if isinstance(error, OverLimit):
        return OVER_LIMIT
    if error.advice:
        return error.advice
    cures = _CURES | (_SERVER_CURES if is_zip else _FILE_CURES) | _SHAPE_CURES
    whole_message = error.trace.rpartition("\n")[2]
    for pattern, advice in cures.items():
        if re.search(pattern, f"{error} {whole_message}"):
            return advice
    return _GENERAL_CURE
