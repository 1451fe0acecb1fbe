"""`permutation`: labels permuted block by block must score at chance."""

from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from bench.audits.leakage.context import Context
from bench.audits.result import CheckResult
from bench.core.errors import InputError
from bench.core.hashing import derive_seed
from bench.data.metadata import Metadata, natural_codes, split_by
from bench.stats.cells import cell_mean, chance_level

ID = "permutation"
_LEAST_EXCESS = 0.15  # of the way from chance to a perfect score
_CONFIDENCE = 0.999
_CANDIDATES = 8


def permuted(metadata: Metadata, random: np.random.Generator) -> np.ndarray:
    """(N,) labels in which each block, a run of one label in one recording, has drawn another block's label.

    Blocks trade labels within their session. Where no session holds two classes, whole sessions trade within
    their subject; where no subject does, whole subjects trade.
    """
    rows = metadata.in_time_order(np.arange(len(metadata)))
    label, subject = metadata.label[rows], natural_codes(metadata.subject)[rows]
    changes = np.diff(label, prepend=-1) != 0
    levels = [metadata.recording[rows], metadata.stream[rows], subject, np.zeros_like(rows)]
    unit, pool = next(
        (unit, pool) for unit, pool in pairwise(levels) if (changes & (np.diff(pool, prepend=-1) == 0)).any()
    )
    starts = changes | (np.diff(unit, prepend=-1) != 0)
    drawn, sizes = label[starts], np.diff(np.flatnonzero(starts), append=len(rows))
    for blocks in split_by(np.arange(len(drawn)), pool[starts]):
        drawn[blocks] = _unrelated(drawn[blocks], sizes[blocks], random)
    result = np.empty_like(metadata.label)
    result[rows] = drawn[np.cumsum(starts) - 1]
    return result


def _unrelated(label: np.ndarray, sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Of a few permutations, the least related to `label`: a real effect would lift one that resembles it."""
    classes = label.max() + 1

    def relation(drawn: np.ndarray) -> float:
        joint = np.bincount(label * classes + drawn, sizes / sizes.sum(), classes**2).reshape(
            classes, classes
        )
        return round(float(np.abs(joint - np.outer(joint.sum(axis=1), joint.sum(axis=0))).sum()), 9)

    return min((random.permutation(label) for _ in range(_CANDIDATES)), key=relation)


def check(context: Context) -> CheckResult:
    """Whether labels permuted block by block score at chance."""
    scores, chance = _null_scores(context)
    mean, error = float(np.mean(scores)), float(np.std(scores, ddof=1) / np.sqrt(len(scores)))
    above = mean - chance > max(_LEAST_EXCESS * (1 - chance), stdtrit(len(scores) - 1, _CONFIDENCE) * error)
    return CheckResult(
        id=ID,
        status="fail" if above else "pass",
        summary=f"With labels permuted by block, {context.decoder.name} scores {mean:.3f} over {len(scores)} "
        f"permutations, where chance is {chance:.3f}."
        + (" The split lets it recognise the block instead of the task." if above else ""),
        evidence={
            "model": context.decoder.name,
            "mean": round(mean, 4),
            "chance": round(chance, 4),
            "scores": np.round(scores, 4).tolist(),
        },
        advice="Keep each block or recording on one side of the split, as loso and cross-session do."
        if above
        else "",
    )


def _null_scores(context: Context) -> tuple[list[float], float]:
    seed, scores, chance, failure = context.settings.seed, [], 0.0, None
    for draw in range(3 * context.permutations):
        label = permuted(context.metadata, np.random.default_rng(derive_seed(seed, ID, draw)))
        try:
            cells = context.cells_with(label)
        except InputError as error:  # with few blocks, a draw can leave a fold without one of the classes
            failure = error
            continue
        scores.append(cell_mean(cells))
        chance = chance_level(cells)
        if len(scores) == context.permutations:
            return scores, chance
    raise InputError(str(failure))
