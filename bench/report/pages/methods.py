"""A run's methods, written from what its result records."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from bench.core.text import counted, plain_value
from bench.data.windows import Description, Rescaling
from bench.report.pages.shots import shots_methods
from bench.report.wording import MODALITY_NAMES, listed, sentences
from bench.results.controls import CONTROL_TITLES
from bench.results.paradigm import GAZE_SHIFT_SECONDS, USUAL_MODELS, paradigm_metric
from bench.results.run import ModelResult, RunResult
from bench.stats.measurement import METRIC_NAMES, Metric
from bench.stats.paired import Difference
from bench.stats.summary import Scores

_PROTOCOLS = {
    "loso": "Each subject was left out in turn",
    "nested": "Each subject was left out in turn, and parameters were chosen in inner folds of the others",
    "few-shot": "Each subject was left out in turn",
    "organiser": "One fixed split was used",
    "cross-session": "Each subject was tested on each later session, after training on the earlier ones",
    "leave-one-session-out": "Each session of a subject was left out in turn from that subject's others",
    "within-session": "Each session was cross-validated alone, in contiguous blocks",
    "within-subject": "Each subject was cross-validated alone, in contiguous blocks",
}
_SCORES: dict[Metric, str] = {
    "balanced-accuracy": (
        "balanced accuracy within each subject, session and context, averaged over those cells"
    ),
    "accuracy": "each subject's accuracy, averaged over subjects; chance is the commonest class's share",
    "auc": "each subject's area under the ROC curve (one class against the rest), averaged over subjects",
    "kappa": "each subject's Cohen's kappa, averaged over subjects",
    "f1": "each subject's F1 score (the mean over classes), averaged over subjects",
}
_MOST_CLASSES_NAMED = 16
_MOST_MODELS_NAMED = 20
_MOST_NOTES = 10
# A word with a digit, a slash or an inner dot in it, or a channel such as Cz, and any comma after it.
_NAME_OR_NUMBER = re.compile(r"(\S*(\d|/|\.\w)\S*|\b[A-Z][A-Za-z]?[A-Zz]\b),? ?")


def run_methods(result: RunResult) -> str:
    first = next(iter(result.models.values()))
    return sentences(
        data_methods(result.data) if isinstance(result.data, Description) else "",
        decoders_methods({name: model.method for name, model in result.models.items()}),
        _protocol_methods(result),
        shots_methods(result),
        tuning_methods({name: model.searched for name, model in result.models.items()}, [result.metric]),
        _models_methods(result),
        _paradigm_methods(result),
        statistics_methods([result.metric], units_text(first), result.refitted or bool(first.blocks)),
        seeds_methods(list(first.seeds)),
        comparison_methods(result.differences),
        transfer_rate_methods(result),
        _controls_methods(result),
        software_methods(result.versions),
    )


def data_methods(data: Description) -> str:
    subjects = counted(len(data.subjects), "simulated subject" if data.simulated else "subject")
    signals = [
        f"{len(geometry.channels)} {MODALITY_NAMES[modality]} channels "
        f"for {geometry.seconds:.3g} s at {geometry.sfreq:.4g} Hz"
        for modality, geometry in data.modalities.items()
    ]
    of_rescalings = tuple(rescaling.sentence for rescaling in data.rescaled)
    said = [
        f"The data ({data.source}) were {counted(data.windows, 'window')} from {subjects}.",
        f"Each window held {listed(signals)}.",
        _classes_methods(data.classes),
        *_summarised([note for note in data.notes if not note.startswith(of_rescalings)]),
        *_rescaling_methods(data.rescaled),
    ]
    dropped = sum(drop.windows for drop in data.dropped)
    if dropped:
        reasons = list(dict.fromkeys(drop.reason for drop in data.dropped))
        said.append(f"Another {counted(dropped, 'window')} had been dropped ({listed(reasons)}).")
    if data.lookahead_seconds and data.can_run_live:
        said.append(
            f"Preprocessing used the signal up to {data.lookahead_seconds:.3g} s after each window, "
            "a fixed delay that a live system waits for."
        )
    elif data.lookahead_seconds:
        said.append(f"Filters over whole recordings looked up to {data.lookahead_seconds:.3g} s ahead.")
    return sentences(*said)


def _classes_methods(windows_by_class: Mapping[str, int]) -> str:
    if len(windows_by_class) > _MOST_CLASSES_NAMED:
        windows = _range_text(list(windows_by_class.values()))
        return f"There were {len(windows_by_class)} classes, with {windows} windows each."
    classes = [f"{name} ({count:,})" for name, count in windows_by_class.items()]
    return f"The classes were {listed(classes, _MOST_CLASSES_NAMED)}."


def _rescaling_methods(rescaled: Sequence[Rescaling]) -> list[str]:
    """A paper counts the recordings. The findings name them."""
    recordings = Counter((rescaling.quantity, rescaling.factor) for rescaling in rescaled)
    return [
        f"To correct a wrong unit, the {MODALITY_NAMES.get(quantity, quantity)} of "
        f"{counted(count, 'recording')} had to be multiplied by {factor:g}."
        for (quantity, factor), count in recordings.items()
    ]


def _summarised(notes: Sequence[str]) -> list[str]:
    """Notes that differ only in their names and numbers, such as one for each recording, are given once."""
    alike = defaultdict(list)
    for note in notes:
        alike[_NAME_OR_NUMBER.sub("", note)].append(note)
    said = []
    for first, *others in list(alike.values())[:_MOST_NOTES]:
        said.append(first)
        if others:
            said.append(f"The like holds in {counted(len(others), 'more case')}.")
    if len(alike) > _MOST_NOTES:
        said.append(f"`bench data` lists {counted(len(alike) - _MOST_NOTES, 'further note')}.")
    return said


def _range_text(counts: list[int]) -> str:
    if min(counts) == max(counts):
        return f"{counts[0]:,}"
    return f"{min(counts):,} to {max(counts):,}"


def protocol_text(protocol: str) -> str:
    """A sentence without its full stop."""
    return _PROTOCOLS.get(protocol, f"The protocol {protocol} was used")


def _protocol_methods(result: RunResult) -> str:
    folds = result.folds
    if not folds:
        return "The predictions were read from a file, so nothing is known here of how they were made."
    protocol = protocol_text(result.protocol)
    fitted = _range_text([fold.windows["train"] + fold.windows["validation"] for fold in folds])
    tested = _range_text([fold.windows["test"] for fold in folds])
    if result.trains_on_test_subjects:
        sharing = "Some subjects gave windows to both training and test."
    elif result.shots:
        sharing = ""
    else:
        sharing = "No subject was in both the training and the test windows of a fold."
    return sentences(
        f"{protocol}: {counted(len(folds), 'fold')}, with {fitted} windows for fitting and "
        f"{tested} for testing (seed {result.seed}).",
        sharing,
        f"Test windows were delivered in {result.order} order, with fresh state for each session.",
    )


def decoders_methods(methods: Mapping[str, str]) -> str:
    """`methods` says in a sentence what each decoder is."""
    described = [f"{name}: {method}" for name, method in methods.items() if method]
    if not described:
        return ""
    return sentences("The decoders were these." if len(described) > 1 else "The decoder was", *described)


def tuning_methods(searched: Mapping[str, Mapping[str, Sequence[Any]]], metrics: Sequence[Metric]) -> str:
    """`searched` holds every decoder, with the values that were tried of each parameter."""
    grids = []
    for name, grid in searched.items():
        grids += [f"{parameter} of {name} among {values_text(values)}" for parameter, values in grid.items()]
    if not grids:
        return ""
    names = " or ".join(METRIC_NAMES[metric] for metric in dict.fromkeys(metrics))
    untuned = [name for name, grid in searched.items() if not grid]
    return sentences(
        f"In each fold, parameters were selected by {names}, without the test windows: {'; '.join(grids)}.",
        f"None were selected for {listed(untuned, _MOST_MODELS_NAMED)}." if untuned else "",
    )


def values_text(values: Sequence[Any]) -> str:
    """Those that a grid has for one parameter."""
    return listed([plain_value([value]) for value in values], len(values))


def software_methods(versions: Mapping[str, str]) -> str:
    if not versions:
        return ""
    software = [f"{name} {version}" for name, version in versions.items()]
    return f"The software was {listed(software, len(software))}."


def _models_methods(result: RunResult) -> str:
    """Models that were treated alike share a sentence."""
    names_by_treatment: dict[str, list[str]] = defaultdict(list)
    for name, model in result.models.items():
        treatment = _treatment(model)
        if treatment:
            names_by_treatment[treatment].append(name)
    return " ".join(
        f"{listed(names, _MOST_MODELS_NAMED)} {treatment}." for treatment, names in names_by_treatment.items()
    )


def _treatment(model: ModelResult) -> str:
    clauses = []
    epochs = [len(fold.curve["train"]) for fold in model.folds if fold.curve.get("train")]
    if epochs:
        training = f"trained for {_range_text(epochs)} epochs"
        if any(fold.curve.get("validation") for fold in model.folds):
            training += ", keeping the lowest validation loss"
        clauses.append(training)
    if model.streamed:
        clauses.append("had to be scored streamed, one window at a time, as batches gave other answers")
    return listed(clauses)


def fixed_parameters(parameters: Mapping[str, Any]) -> dict[str, str]:
    """As text, but for the grid."""
    return {name: plain_value(value) for name, value in parameters.items() if name != "grid"}


def settings_text(texts: Mapping[str, str]) -> str:
    return "; ".join(f"{name} = {text}" for name, text in texts.items() if text)


def parameters_text(model: ModelResult) -> str:
    """The parameters as they were used: a selected one lists its values, with the folds that chose each."""
    texts = fixed_parameters(model.parameters)
    for name in sorted({name for fold in model.folds for name in fold.selected}):
        votes = Counter(plain_value(fold.selected.get(name)) for fold in model.folds)
        choices = [f"{value} (selected in {counted(folds, 'fold')})" for value, folds in votes.most_common()]
        texts[name] = " or ".join(choices)
    return settings_text(texts)


def _paradigm_methods(result: RunResult) -> str:
    """The data's notes say which window, band and rate the paradigm chose."""
    data = result.data
    if not isinstance(data, Description) or data.paradigm is None:
        return ""
    said = []
    usual = [name for name in USUAL_MODELS[data.paradigm] if name in result.models]
    if len(usual) > 1:
        said.append(f"The usual decoders for the paradigm {data.paradigm} were run: {listed(usual)}.")
    if result.metric == paradigm_metric(data):
        said.append(f"The metric is the usual one for the paradigm {data.paradigm}.")
    return sentences(*said)


def _controls_methods(result: RunResult) -> str:
    if not result.controls:
        return ""
    scores = [f"{CONTROL_TITLES[code]} ({control.score:.3f})" for code, control in result.controls.items()]
    return f"As a check for artefacts, shrinkage LDA was scored under the same folds on {listed(scores)}."


def transfer_rate_methods(result: RunResult) -> str:
    rate = next(iter(result.models.values())).transfer_rate
    if rate is None:
        return ""
    return (
        "The information transfer rate (ITR, in bits per minute) is Wolpaw's, from each subject's balanced "
        f"accuracy, and assumes {rate.seconds_per_selection:.3g} s per selection: "
        f"{rate.seconds_per_selection - GAZE_SHIFT_SECONDS:.3g} s to the end of the window, and "
        f"{GAZE_SHIFT_SECONDS:g} s to shift the gaze."
    )


def units_text(scores: Scores) -> str:
    """What its interval is over."""
    if scores.blocks:
        return f"one person's {len(scores.blocks)} {scores.ci95_over}"
    return counted(len(scores.subjects), "test subject")


def datasets_units_text(one_has_one_subject: bool) -> str:
    """What the intervals of several datasets are over."""
    units = "each dataset's test subjects"
    return f"{units} (with only one, that person's runs or blocks)" if one_has_one_subject else units


def statistics_methods(metrics: Sequence[Metric], units: str, widened: bool) -> str:
    scores = "; or else ".join(_SCORES[metric] for metric in dict.fromkeys(metrics))
    said = [
        f"The score is {scores}.",
        f"Intervals (95%) and two-sided tests use a jackknife over {units} and Student's t, and are never "
        "narrower than the binomial error of counting windows.",
    ]
    if widened:
        said.append(
            "Standard errors were widened for folds that share training data, after Nadeau and Bengio (2003)."
        )
    return sentences(*said)


def seeds_methods(seeds: Sequence[int]) -> str:
    if len(seeds) < 2:
        return ""
    return f"Scores are means over {len(seeds)} seeds, whose variation is part of every interval and test."


def comparison_methods(differences: Sequence[Difference], against: str | None = None) -> str:
    """Holm's correction is within each dataset, and datasets may differ in their number of pairs."""
    pairs_by_dataset = Counter(pair.dataset for pair in differences)
    if not pairs_by_dataset:
        return ""
    compared = "Decoders were compared" if against is None else f"Decoders were compared with {against}"
    correction = ""
    if max(pairs_by_dataset.values()) > 1:
        correction = (
            f", with Holm's correction over {_range_text(list(pairs_by_dataset.values()))} comparisons"
        )
        if len(pairs_by_dataset) > 1:
            correction += " within each dataset"
    return f"{compared} by their paired differences{correction}."
