"""Score the controls, and hold them against the decoders."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bench.core.cache import CacheEntry
from bench.core.leases import lease
from bench.core.threads import one_thread_each
from bench.data.windows import Windows
from bench.engine.artefacts.before_cue import before_cue_control
from bench.engine.artefacts.control import CannotTell, Control
from bench.engine.artefacts.decoding import predict_folds
from bench.engine.artefacts.eyes import eye_control
from bench.engine.artefacts.muscle import muscle_control
from bench.engine.artefacts.significance import is_above_chance
from bench.engine.plan import Plan
from bench.results.controls import Controls, ControlScore
from bench.stats.blocks import person_blocks
from bench.stats.cells import Cell, cell_mean, chance_level, count_cells
from bench.stats.measurement import Metric, measure_seeds, obstacle

CONTROLS: dict[str, Callable[[Windows, np.ndarray], Control]] = {
    "eyes": eye_control,
    "muscle": muscle_control,
    "before-cue": before_cue_control,
}
_MOST_WINDOWS = 20_000  # drawn at random from larger data; they pin a score down to about 0.01
# A control is far simpler than the decoders, so it understates what they can take from an artefact.
_GOOD_PART = 0.4  # of a decoder's lead over chance
_LEAST_LEAD = 0.1  # of the way from chance to a perfect score: less cannot change what a study concludes


def check_artefacts(
    windows: Windows, plan: Plan, decoders: Mapping[str, Sequence[Cell]], metric: Metric
) -> Controls:
    """The controls' scores under the plan's folds. `decoders` holds the results of those that read EEG."""
    controls = _cached_scores(windows, plan, metric)
    for control in controls.scores.values():
        if control.above_chance and control.lead >= _LEAST_LEAD:
            control.rivals = [
                name for name, cells in decoders.items() if control.lead >= _GOOD_PART * _lead(cells)
            ]
    return controls


def _lead(cells: Sequence[Cell]) -> float:
    chance = chance_level(cells)
    if chance == 1:
        return 0.0
    return (cell_mean(cells) - chance) / (1 - chance)


def _cached_scores(windows: Windows, plan: Plan, metric: Metric) -> Controls:
    # The data's SHA-256 covers neither the side signals nor the facts, so the key names the stored entry.
    data = [windows.folder.name, windows.description.facts().model_dump(), windows.metadata.label]
    sides = np.zeros((len(plan.folds), len(windows)), np.int8)
    for side, fold in zip(sides, plan.folds, strict=True):
        side[fold.train] = 1
        side[fold.validation] = 1
        side[fold.test] = 2

    def compute() -> dict[str, object]:
        with lease(windows.folder), one_thread_each():
            return _scores(windows, plan, metric).model_dump(mode="json")

    entry = CacheEntry("leakage", "controls", data, sides, plan.refitted, metric)
    return Controls.model_validate(entry.json(compute))


def _scores(windows: Windows, plan: Plan, metric: Metric) -> Controls:
    if "eeg" not in windows.geometry:
        return Controls(skipped=dict.fromkeys(CONTROLS, "The data has no EEG."))
    rows = np.sort(np.random.default_rng(0).permutation(len(windows))[:_MOST_WINDOWS])
    controls = Controls()
    for code, make_control in CONTROLS.items():
        try:
            controls.scores[code] = _score(make_control(windows, rows), windows, plan, metric)
        except CannotTell as reason:
            controls.skipped[code] = str(reason)
    return controls


def _score(control: Control, windows: Windows, plan: Plan, metric: Metric) -> ControlScore:
    metadata = windows.metadata
    predictions = predict_folds(control.features, control.rows, metadata, plan.folds)
    above_chance = is_above_chance(predictions, metadata)
    if above_chance and control.shaped_as_artefact is not None:
        kept = control.shaped_as_artefact()
        if not kept.any():
            raise CannotTell(
                "The classes differ in its channels, but as much or more elsewhere on the scalp, as they do "
                "in a response of the brain."
            )
        predictions = predict_folds(control.features[:, kept], control.rows, metadata, plan.folds)
        above_chance = is_above_chance(predictions, metadata)

    cells = count_cells(predictions)
    if obstacle(cells, metric):
        raise CannotTell("Too few subjects have windows of two classes for it.")
    _, blocks = person_blocks(predictions)
    measurement = measure_seeds([cells], metric, blocks)
    return ControlScore(
        signal=control.signal,
        score=measurement.value,
        ci95=measurement.interval(plan.refitted),
        chance=measurement.chance,
        subjects=measurement.subjects,
        windows=len(predictions.row),
        lead=_lead(cells),
        above_chance=above_chance,
    )
