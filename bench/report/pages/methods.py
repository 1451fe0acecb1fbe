"""A run's methods, written from what its result records."""

from collections import Counter

from bench.core.text import counted
from bench.data.windows import Description
from bench.report.page import listed
from bench.results.run import ModelResult, RunResult

MODALITY_NAMES = {"eeg": "EEG", "fnirs": "fNIRS"}
_PROTOCOLS = {
    "loso": "Each subject was left out in turn",
    "nested": "Each subject was left out in turn, and parameters were chosen in inner folds of the others",
    "organiser": "One fixed split was used",
    "cross-session": "Each subject was tested on sessions that were kept out of training",
    "within-subject": "Each subject was cross-validated alone, in contiguous blocks",
}


def data_methods(data: Description) -> str:
    signals = [
        f"{len(g.channels)} {MODALITY_NAMES[name]} channels for {g.seconds:.3g} s at {g.sfreq:.4g} Hz"
        for name, g in data.modalities.items()
    ]
    classes = listed([f"{name} ({count:,})" for name, count in data.classes.items()], 16)
    said = [
        f"The data ({data.source}) were {counted(data.windows, 'window')} from "
        f"{counted(len(data.subjects), 'simulated subject' if data.simulated else 'subject')}.",
        f"Each window held {listed(signals)}.",
        f"The classes were {classes}.",
        *data.notes,
    ]
    if dropped := sum(drop.windows for drop in data.dropped):
        reasons = listed(list(dict.fromkeys(drop.reason for drop in data.dropped)))
        said.append(f"Another {counted(dropped, 'window')} had been dropped ({reasons}).")
    if data.lookahead_seconds:
        said.append(f"Filters over whole recordings looked up to {data.lookahead_seconds:.3g} s ahead.")
    return " ".join(said)


def _span(counts: list[int]) -> str:
    return f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"


def protocol_methods(result: RunResult) -> str:
    folds = next(iter(result.models.values())).folds
    if not folds:
        return "The predictions were read from a file, so nothing is known here of how they were made."
    fitted = _span([fold.windows["train"] + fold.windows["validation"] for fold in folds])
    said = [
        f"{_PROTOCOLS.get(result.protocol, f'The protocol {result.protocol} was used')}: "
        f"{counted(len(folds), 'fold')}, with {fitted} windows for fitting and "
        f"{_span([fold.windows['test'] for fold in folds])} for testing (seed {result.seed}).",
        "Some subjects gave windows to both training and test."
        if shares_subjects(result)
        else "No subject was in both the training and the test windows of a fold.",
        f"Test windows were delivered in {result.order} order, with fresh state for each session.",
    ]
    alike: dict[str, list[str]] = {}
    for name, model in result.models.items():
        alike.setdefault(_model_methods(model), []).append(name)
    return " ".join([*said, *(f"{listed(names, 20)} {text}." for text, names in alike.items() if text)])


def shares_subjects(result: RunResult) -> bool:
    folds = next(iter(result.models.values())).folds
    return any(set(fold.test) & {*fold.train, *fold.validation} for fold in folds)


def parameters_text(model: ModelResult) -> str:
    """The parameters as they were used: a selected one lists its values, with the folds that chose each."""
    texts = {name: str(value) for name, value in model.parameters.items()}
    for name in {name for fold in model.folds for name in fold.selected}:
        chosen = Counter(str(fold.selected.get(name)) for fold in model.folds).most_common()
        texts[name] = " or ".join(f"{value} (selected in {counted(n, 'fold')})" for value, n in chosen)
    return ", ".join(f"{name} = {text}" for name, text in texts.items())


def _model_methods(model: ModelResult) -> str:
    said = []
    if selected := sorted({key for fold in model.folds for key in fold.selected}):
        said.append(f"had {listed(selected)} selected without the test windows")
    if epochs := [len(fold.curve["train"]) for fold in model.folds if fold.curve.get("train")]:
        checked = any(fold.curve.get("validation") for fold in model.folds)
        said.append(
            f"trained for {_span(epochs)} epochs"
            + (", keeping the lowest validation loss" if checked else "")
        )
    if model.streamed:
        said.append("had to be scored streamed, one window at a time, as batches gave other answers")
    return listed(said)


def statistics_methods(subjects: int, refitted: bool, compared: int) -> str:
    said = [
        "The score is balanced accuracy within each subject, session and context, averaged over those cells."
    ]
    if subjects < 2:
        return f"{said[0]} With one test subject, there is no interval over subjects."
    said.append(
        f"Intervals (95%) and two-sided tests use a jackknife over the {subjects} subjects and Student's t."
    )
    if refitted:
        said.append(
            "Standard errors were widened for folds that share training data, after Nadeau and Bengio (2003)."
        )
    if compared:
        correction = f", with Holm's correction over {compared} comparisons" if compared > 1 else ""
        said.append(f"Decoders were compared by their paired differences{correction}.")
    return " ".join(said)
