"""`bench explain`: what does a decoder rely on, in people it has not seen?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bench.attribution.anova import feature_anova
from bench.attribution.examination import Examination
from bench.attribution.held_out import HeldOut, computed
from bench.core.errors import InputError
from bench.core.files import write_text
from bench.core.hashing import derive_seed
from bench.core.output import output_folder
from bench.core.progress import Bars
from bench.core.threads import one_thread_each
from bench.data.metadata import natural_codes, split_by
from bench.data.sources import DEFAULT_SOURCE, Data, load
from bench.data.windows import Windows
from bench.engine.entries import Parameters, make_entries
from bench.engine.evaluate import RunSettings, fit_fold
from bench.engine.plan import Plan, ProtocolLike, plan_folds
from bench.models.entry import Entry
from bench.models.features.frame_inputs import frame_features
from bench.protocols.folds import Fold, subjects_of
from bench.report.render.html import write_report
from bench.results.explanation import Anova, Explanation

_FEWEST_WINDOWS = 10


def explain(
    model: Any,
    data: Data = DEFAULT_SOURCE,
    *,
    protocol: ProtocolLike | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    jobs: int | None = None,
    set: Parameters = None,
    modality: str | None = None,
    device: str = "cpu",
    max_windows: int = 600,
    **options: Any,
) -> Explanation:
    """Fit a decoder, explain it on held-out subjects, and write explanation.json and report.html to `out`.

    The protocol is `loso` for classical decoders, whose fits are quick, and else `organiser`. At most
    `max_windows` test windows are explained. `options` shape the source, as for `bench.load`.
    """
    settings = RunSettings(seed=seed, device=device, jobs=jobs)
    if max_windows < _FEWEST_WINDOWS:
        raise InputError(f"--max-windows {max_windows} is not usable. Give {_FEWEST_WINDOWS} or more.")
    windows = load(data, **options)
    entry, *others = make_entries(model, set, windows, modality)
    if others:
        raise InputError("bench explain takes one --model. Run it once for each.")
    plan = _held_out_plan(windows, protocol, seed, quick=entry.threaded)
    folder = output_folder(out, "explain")
    try:
        result = _explain(windows, entry, plan, _sample(windows, plan.folds, max_windows, seed), settings)
    except (InputError, OSError):
        raise
    except Exception as error:
        if entry.built_in and not isinstance(error, FloatingPointError):
            raise
        raise InputError(
            f"{entry.name} raised {type(error).__name__}: {error}. Mend that and try again."
        ) from error
    result.folder = folder
    write_text(folder / "explanation.json", result.model_dump_json(indent=1) + "\n")
    write_report(result, folder)
    return result


def _held_out_plan(windows: Windows, protocol: ProtocolLike | None, seed: int, quick: bool) -> Plan:
    metadata = windows.metadata
    if len(metadata.subjects) < 2:
        raise InputError("bench explain works on held-out subjects, but the data has only one. Add subjects.")
    # A source's own split may share its subjects, so `loso` stands behind it.
    usual = ["loso"] if quick or len(metadata.subjects) < 3 else ["organiser", "loso"]
    for choice in [protocol] if protocol else usual:
        plan = plan_folds(windows, choice, seed)
        if not any(
            np.isin(metadata.subject[f.test], metadata.subject[f.development]).any() for f in plan.folds
        ):
            return plan
    raise InputError(
        f"bench explain works on held-out subjects, but {plan.protocol} trains on those that it tests. "
        "Use --protocol organiser or loso."
    )


def _sample(windows: Windows, folds: Sequence[Fold], most: int, seed: int) -> np.ndarray:
    """Test rows, drawn in turn from each class of each subject."""
    rows = np.random.default_rng(seed).permutation(np.concatenate([fold.test for fold in folds]))
    metadata, turn = windows.metadata, np.zeros(len(rows))
    groups = natural_codes(metadata.subject[rows]) * len(metadata.classes) + metadata.label[rows]
    for own in split_by(np.arange(len(rows)), groups):
        turn[own] = np.arange(len(own))
    return rows[np.argsort(turn, kind="stable")[:most]]


def _fit(windows: Windows, entry: Entry, fold: Fold, rows: np.ndarray, settings: RunSettings) -> HeldOut:
    fitted, bench = fit_fold(windows, entry, fold, settings)
    return HeldOut(
        predictor=fitted.predictor,
        recipe=bench.decoder.features(entry.layout),
        layout=entry.layout,
        train=bench.labelled(fold.development),
        metadata=windows.metadata.select(rows),
        signals={name: windows.signal(name)[rows] for name in entry.layout},
        features=bench.unlabelled(rows).take(slice(None)),
        stateful=bench.decoder.stateful,
        batch=64 if entry.built_in else 1,
    )


def _explain(
    windows: Windows, entry: Entry, plan: Plan, sample: np.ndarray, settings: RunSettings
) -> Explanation:
    metadata, seed = windows.metadata, derive_seed(settings.seed, "explain")
    own = {fold: metadata.in_time_order(np.intersect1d(fold.test, sample)) for fold in plan.folds}
    folds = sorted((fold for fold in own if len(own[fold])), key=lambda fold: -len(own[fold]))
    rows, tested = np.concatenate([own[fold] for fold in folds]), sum(len(fold.test) for fold in plan.folds)
    exam = Examination(_fit(windows, entry, folds[0], own[folds[0]], settings), seed)
    with one_thread_each(), Bars() as bars:
        advance = bars.add("explaining", len(folds))
        for fold in folds:
            exam.add(exam.first if fold is folds[0] else _fit(windows, entry, fold, own[fold], settings))
            advance(1)
        found = exam.findings(metadata.select(rows), plan.refitted)
    sampled = f"{len(rows):,} of the {tested:,} held-out windows were drawn and played."
    return Explanation(
        model=entry.name,
        parameters=entry.build().described(),
        protocol=plan.protocol,
        seed=settings.seed,
        data=windows.description,
        subjects=subjects_of(metadata, rows),
        windows=len(rows),
        anova=_anova(windows, entry, rows),
        findings=plan.findings + [sampled] * (len(rows) < tested),
        **found,
    )


def _anova(windows: Windows, entry: Entry, rows: np.ndarray) -> list[Anova]:
    try:
        recipe = frame_features(entry.layout)
    except InputError:  # windows too short for the paper's features
        return []
    metadata = windows.metadata.select(rows)
    return [
        test
        for modality, feature in recipe.items()
        for test in feature_anova(modality, computed(feature, windows.signal(modality)[rows]), metadata)
    ]
