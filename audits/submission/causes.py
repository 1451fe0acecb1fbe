"""From what went wrong in a submission to the likely cause and cure."""

import re

from bench.sandbox.errors import OverLimit, ProgramError

OVER_LIMIT = (
    "Raise --timeout or --memory: the budget covers every check, which is thousands of windows. "
    "If that does not help, look for a loop that never ends or state that keeps growing."
)
# The first pattern that is found in the error decides.
_CURES = {
    r"Read-only file system": "The submission's folder is read-only on the server. Keep state in memory.",
    r"(?i)huggingface|HF_HUB_OFFLINE|LocalEntryNotFound": (
        "The audit has no network. Download the weights into your Hugging Face cache first, or ship them."
    ),
    r"Network is unreachable|name resolution": "Ship what it fetches inside the ZIP.",
    r"'NoneType' object has no attribute '__dict__'": (
        "Remove `from __future__ import annotations`: with it, @dataclass fails in the server's first import."
    ),
    r"Can't get attribute|No module named '(__main__|submission|_sub\w*)'|Unsupported global": (
        "A pickle names a class of the submission, whose module has another name on the server. "
        "Ship arrays or a state dict."
    ),
    r"No module named|cannot import name": (
        "Only submission.py is copied, and nothing is installed on the server. Move that code into it; or, "
        "if the competition's image has the package, install it beside bench."
    ),
    r"FileNotFoundError|No such file": (
        'Open files as meta["submission_dir"] / name, never through __file__ or the working folder, and '
        "check the name and its letter case."
    ),
    r"'weights_dir'": 'meta has no "weights_dir". Use meta["submission_dir"].',
    r"cannot be deep-copied": (
        "Each session gets a deep copy. Keep locks, open files and non-leaf tensors out of the model."
    ),
    r"(?i)cuda|nvidia": 'Audits use the CPU. Use meta["device"], also as the map_location of torch.load.',
    r"Solver has no name|not a subclass": "Write `class Solver(CompetSolver)`, with a `name` that is text.",
    r"must define load_model": "Define load_model(self, meta), and return the model from it.",
    r"no attribute 'predict'": "load_model must return an object that has predict(X).",
    r"(?i)bare scalar|returned shape|returned values of type": (
        "Return one class number per window, with shape (B,): for example logits.argmax(dim=1)."
    ),
    r"is not a class": "Number the classes from 0, and size the model's head by meta['n_classes'].",
    r"(?i)shape|size|dimension|broadcast|features|channels": (
        "The model may be built for other windows. Check it against meta, or give its data with --data."
    ),
}


def cure(message: str, otherwise: str = "Run the reproducer, and mend the line that it shows.") -> str:
    return next((advice for pattern, advice in _CURES.items() if re.search(pattern, message)), otherwise)


def cure_for(error: ProgramError) -> str:
    if isinstance(error, OverLimit):
        return OVER_LIMIT
    return error.advice or cure(str(error))
