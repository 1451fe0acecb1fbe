"""`permutation`: labels permuted block by block must score at chance."""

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
_CANDIDATES = 8  # permutations, of which the least related to the true labels is used
_DRAWS_PER_PERMUTATION = 3  # with few blocks, a draw can leave a fold without one of the classes
_TIED_DECIMALS = 9  # so that rounding errors do not choose among equally related permutations


def check(context: Context) -> CheckResult:
    """Whether labels permuted block by block score at chance."""
    scores, chance = _null_scores(context)
    mean = float(np.mean(scores))
    standard_error = float(np.std(scores, ddof=1) / np.sqrt(len(scores)))
    beyond_luck = mean - chance > stdtrit(len(scores) - 1, _CONFIDENCE) * standard_error
    matters = mean - chance > _LEAST_EXCESS * (1 - chance)

    summary = (
        f"With labels permuted by block, {context.decoder.name} scores {mean:.3f} over {len(scores)} "
        f"permutations, where chance is {chance:.3f}."
    )
    evidence = {
        "model": context.decoder.name,
        "mean": round(mean, 4),
        "chance": round(chance, 4),
        "scores": np.round(scores, 4).tolist(),
    }
    if not (beyond_luck and matters):
        return CheckResult(id=ID, status="pass", summary=summary, evidence=evidence)
    return CheckResult(
        id=ID,
        status="fail",
        summary=f"{summary} The split lets it recognise the block instead of the task.",
        evidence=evidence,
        advice="Keep each block or recording on one side of the split, as loso and cross-session do.",
    )


def _null_scores(context: Context) -> tuple[list[float], float]:
    """The decoder's score on each permutation, and the chance level."""
    scores = []
    failure = None
    for draw in range(_DRAWS_PER_PERMUTATION * context.permutations):
        random = np.random.default_rng(derive_seed(context.settings.seed, ID, draw))
        try:
            cells = context.cells_with(permuted(context.metadata, random))
        except InputError as error:
            failure = error
            continue
        scores.append(cell_mean(cells))
        if len(scores) == context.permutations:
            return scores, chance_level(cells)
    raise InputError(str(failure))


def permuted(metadata: Metadata, random: np.random.Generator) -> np.ndarray:
    """(N,) labels in which each block, a run of one label in one recording, has drawn another block's label.

    Blocks trade labels within their session. Where no session holds two classes, whole sessions trade within
    their subject; where no subject does, whole subjects trade.
    """
    rows = metadata.in_time_order(np.arange(len(metadata)))
    label = metadata.label[rows]
    unit, pool = _trading_levels(metadata, rows)
    starts_block = _changes(label) | _changes(unit)
    block = np.cumsum(starts_block) - 1
    sizes = np.bincount(block)
    block_label = label[starts_block]
    for blocks in split_by(np.arange(len(block_label)), pool[starts_block]):
        block_label[blocks] = _least_related(block_label[blocks], sizes[blocks], random)
    result = np.empty_like(metadata.label)
    result[rows] = block_label[block]
    return result


def _changes(codes: np.ndarray) -> np.ndarray:
    """Mask of the entries that differ from the one before, and of the first."""
    return np.diff(codes, prepend=-1) != 0


def _trading_levels(metadata: Metadata, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Codes of the units that bound a block, and of the narrowest pools that hold two classes to trade."""
    new_label = _changes(metadata.label[rows])
    session = metadata.stream[rows]
    subject = natural_codes(metadata.subject)[rows]
    if (new_label & ~_changes(session)).any():
        return metadata.recording[rows], session
    if (new_label & ~_changes(subject)).any():
        return session, subject
    return subject, np.zeros_like(rows)


def _least_related(label: np.ndarray, sizes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Of a few permutations, the least related to `label`: a real effect would lift one that resembles it."""
    classes = label.max() + 1
    shares = sizes / sizes.sum()

    def relation(drawn: np.ndarray) -> float:
        joint = np.bincount(label * classes + drawn, shares, classes**2).reshape(classes, classes)
        if_independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
        return round(float(np.abs(joint - if_independent).sum()), _TIED_DECIMALS)

    candidates = [random.permutation(label) for _ in range(_CANDIDATES)]
    return min(candidates, key=relation)
