"""Fit a decoder on each fold, and explain it on a sample of that fold's test windows."""

from collections.abc import Sequence

import numpy as np

from bench.attribution.analyses import Analyses
from bench.attribution.anova import feature_anova
from bench.attribution.held_out import HeldOut, computed
from bench.core.errors import InputError
from bench.core.hashing import derive_seed
from bench.core.progress import progress
from bench.core.threads import one_thread_each, using_cores, worker_count
from bench.data.metadata import Metadata, natural_codes, split_by
from bench.data.windows import Windows
from bench.engine.evaluate import RunSettings, fit_fold
from bench.engine.plan import Plan, ProtocolLike, plan_folds
from bench.engine.run import recorded_parameters
from bench.models.entry import Entry
from bench.models.features.frame_inputs import frame_features
from bench.protocols.folds import Fold, subjects_of
from bench.results.data_findings import data_findings
from bench.results.explanation import Anova, Attribution, Explanation
from bench.results.finding import Finding, finding_fields
from bench.stats.blocks import person_blocks
from bench.stats.cells import chance_level, count_cells
from bench.stats.measurement import USUAL_METRIC, measure_seeds

_BATCH = 64
_FEWEST_SUBJECTS_TO_SPLIT = 3  # `organiser` needs one each for training, validation and test


def held_out_plan(
    windows: Windows, entry: Entry, protocol: ProtocolLike | None, seed: int, preferred: str | None = None
) -> Plan:
    """The folds of `protocol`, in which no fold may train on a subject that it tests.

    In the data of one person, that goes for sessions.
    Without one, they are those of the `preferred` protocol if it keeps that rule, and else of the usual one.
    """
    metadata = windows.metadata
    is_one_person = len(metadata.subjects) == 1
    if is_one_person and not metadata.has_several_sessions:
        raise InputError(
            "bench explain works on held-out subjects or sessions, but the data has only one. Add more."
        )
    fits_quickly = entry.threaded
    if protocol is not None:
        choices = [protocol]
    elif is_one_person:
        choices = ["cross-session"]
    elif fits_quickly or len(metadata.subjects) < _FEWEST_SUBJECTS_TO_SPLIT:
        choices = ["loso"]
    else:
        choices = ["organiser", "loso"]  # a source's own split may share its subjects
    if protocol is None and preferred is not None:
        choices.insert(0, preferred)

    ids = metadata.session if is_one_person else metadata.subject
    for choice in choices:
        plan = plan_folds(windows, choice, seed)
        if all(_holds_out(ids, fold) for fold in plan.folds):
            return plan
    units, usual = ("sessions", "cross-session") if is_one_person else ("subjects", "organiser or loso")
    raise InputError(
        f"bench explain works on held-out {units}, but {plan.protocol} trains on those that it tests. "
        f"Use --protocol {usual}."
    )


def _holds_out(ids: np.ndarray, fold: Fold) -> bool:
    """Whether it tests only ids that it does not train on. `ids` has one for each window."""
    if fold.calibration:  # it is made of the test subject's trials
        return False
    return not np.isin(ids[fold.test], ids[fold.development]).any()


def explain_decoder(
    windows: Windows, entry: Entry, plan: Plan, max_windows: int, settings: RunSettings
) -> Explanation:
    """A fault in a user's model, or training that diverges, is raised as an InputError that names it."""
    try:
        return _explain(windows, entry, plan, max_windows, settings)
    except (InputError, OSError):
        raise
    except Exception as error:
        if entry.built_in and not isinstance(error, FloatingPointError):
            raise
        message = f"{entry.name} raised {type(error).__name__}: {error}. Mend that and try again."
        raise InputError(message) from error


def _explain(
    windows: Windows, entry: Entry, plan: Plan, max_windows: int, settings: RunSettings
) -> Explanation:
    sampled = _sampled_rows(windows.metadata, plan.folds, max_windows, settings.seed)
    rows = np.concatenate(list(sampled.values()))
    metadata = windows.metadata.select(rows)

    first_fold, *other_folds = sampled
    first = _fit(windows, entry, first_fold, sampled[first_fold], settings)
    with one_thread_each(), using_cores(worker_count(settings.jobs)):
        analyses = Analyses(first, metadata, derive_seed(settings.seed, "explain"))
        for fold in progress(other_folds, "explaining"):
            analyses.add(_fit(windows, entry, fold, sampled[fold], settings))
        patterns = analyses.patterns()
        embedding = analyses.embedding()

    findings = [*plan.findings, *data_findings(windows.description)]
    tested = sum(len(fold.test) for fold in plan.folds)
    if len(rows) < tested:
        sentence = f"{len(rows):,} of the {tested:,} held-out windows were drawn and played."
        findings.append(Finding("sampled", "note", sentence))
    predictions = analyses.predictions()
    cells = count_cells(predictions)
    _, blocks = person_blocks(predictions)
    estimate = measure_seeds([cells], USUAL_METRIC, blocks).estimate(plan.refitted)
    attribution = analyses.attribution()
    findings += _attribution_findings(attribution)
    if estimate.interval()[0] <= chance_level(cells):
        findings.append(_not_above_chance(plan.protocol))
    return Explanation(
        model=entry.name,
        parameters=recorded_parameters(entry, entry.build()),
        protocol=plan.protocol,
        seed=settings.seed,
        data=windows.description,
        subjects=subjects_of(windows.metadata, rows),
        windows=len(rows),
        score=estimate.value,
        ci95=estimate.interval(),
        chance=chance_level(cells),
        attribution=attribution,
        patterns=patterns,
        embedding=embedding,
        perturbation=analyses.perturbation(),
        anova=_anova(windows, entry, rows),
        **finding_fields(findings),
    )


def _attribution_findings(attribution: Attribution) -> list[Finding]:
    if attribution.completeness is None or attribution.completeness.holds:
        return []
    sentence = (
        f"The attributions miss the change in its output by {attribution.completeness.gap:.0%}, and are not "
        "rescaled. The model jumps, or bends sharply, between the baseline and the window, so read them "
        "with care."
    )
    return [Finding("incomplete-attributions", "warning", sentence)]


def _not_above_chance(protocol: str) -> Finding:
    sentence = "These windows do not show it to be above chance, so the ranking may not generalise."
    if protocol == "organiser":
        sentence += " Try --protocol loso, which holds every subject out in turn."
    return Finding("not-above-chance", "warning", sentence)


def _sampled_rows(metadata: Metadata, folds: Sequence[Fold], most: int, seed: int) -> dict[Fold, np.ndarray]:
    """At most `most` test rows, drawn in turn from each class of each subject. The fullest fold is first."""
    test_rows = np.concatenate([fold.test for fold in folds])
    shuffled = np.random.default_rng(seed).permutation(test_rows)
    groups = natural_codes(metadata.subject[shuffled]) * len(metadata.classes) + metadata.label[shuffled]
    turn = np.zeros(len(shuffled))
    for members in split_by(np.arange(len(shuffled)), groups):
        turn[members] = np.arange(len(members))
    drawn = shuffled[np.argsort(turn, kind="stable")[:most]]

    by_fold = {fold: metadata.in_time_order(np.intersect1d(fold.test, drawn)) for fold in folds}
    fullest_first = sorted(folds, key=lambda fold: -len(by_fold[fold]))
    return {fold: by_fold[fold] for fold in fullest_first if len(by_fold[fold]) > 0}


def _fit(windows: Windows, entry: Entry, fold: Fold, rows: np.ndarray, settings: RunSettings) -> HeldOut:
    fitted, fitter = fit_fold(windows, entry, fold, settings)
    return HeldOut(
        predictor=fitted.predictor,
        recipe=fitter.decoder.features(entry.layout),
        layout=entry.layout,
        train=fitter.labelled(fold.development),
        metadata=windows.metadata.select(rows),
        signals={modality: windows.signal(modality)[rows] for modality in entry.layout},
        features=fitter.unlabelled(rows).take(slice(None)),
        stateful=fitter.decoder.stateful,
        batch=_BATCH if entry.built_in else 1,
        threaded=entry.threaded,
    )


def _anova(windows: Windows, entry: Entry, rows: np.ndarray) -> list[Anova]:
    try:
        recipe = frame_features(entry.layout)
    except InputError:  # the windows are too short for the paper's features
        return []
    metadata = windows.metadata.select(rows)
    tests = []
    for modality, feature in recipe.items():
        features = computed(feature, windows.signal(modality)[rows])
        tests += feature_anova(modality, features, metadata)
    return tests
