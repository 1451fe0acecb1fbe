"""Templates from the training classes' mean responses, and a prior from the training sessions' patterns."""

from dataclasses import dataclass

import numpy as np

from bench.models.adaptive.flicker.templates import TemplateDetector, octave_energy
from bench.models.adaptive.flicker.whitening import smoothed
from bench.models.adaptive.stacking import Targets, complements, in_blocks
from bench.models.base import Rows

FEWEST_TEMPLATE_CLASSES = 3  # all that two classes differ by, the view of evoked potentials reads
_LEAST_MATCH = 5.0  # standard errors by which held-out windows must match; noise stays below about 4
_LEAST_GAIN = 0.05  # of the Wiener filter, so that no template vanishes
# Few sessions show little of how people differ. So the prior always lets the pattern change its size and
# phase by this share of its power, and a share of its variance is spread evenly over all directions.
_LEAST_VARIATION, _EVEN_SHARE = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class _Response:
    pattern: np.ndarray  # (C,) of unit length
    templates: np.ndarray  # (K, bins)


def fit_templates(train: Rows, name: str, targets: Targets, edges: list[int]) -> list[TemplateDetector]:
    """A detector without each inner fold in turn, then one of all rows. Empty if no time course repeats."""
    if targets.classes < FEWEST_TEMPLATE_CLASSES:
        return []
    by_fold = [_class_sums(train, name, targets, fold) for fold in targets.folds]
    sums, counts = (np.array(part) for part in zip(*by_fold, strict=True))
    others = zip(complements(sums), complements(counts), strict=True)
    responses = [_main_response(other_sums, other_counts) for other_sums, other_counts in others]
    if _held_out_match(responses[:-1], sums, counts) < _LEAST_MATCH:
        return []
    templates = [_on_one_scale(response, responses[-1].pattern, edges) for response in responses]

    # A session's pattern is measured with templates that did not see it, or its noise would pass for signal.
    patterns, energies, fold_numbers = [], [], []
    for number, fold in enumerate(targets.folds):
        for rows in targets.shuffled_sessions(fold):
            session_sums, session_counts = _class_sums(train, name, targets, rows)
            by_bin = np.einsum("kcn,kn->nc", session_sums, templates[number].conj())
            energy = session_counts @ octave_energy(templates[number], edges) + 1e-30
            patterns.append(np.add.reduceat(by_bin, edges[:-1]) / energy[:, None])
            energies.append(energy)
            fold_numbers.append(number)

    detectors = []
    for number, fold_templates in enumerate(templates):
        known = np.array(fold_numbers) != number
        prior = _pattern_prior(np.array(patterns)[known], np.array(energies)[known])
        detectors.append(TemplateDetector(fold_templates, edges, *prior))
    return detectors


def _class_sums(train: Rows, name: str, targets: Targets, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (K, C, bins) sums of the rows' spectra, and the (K,) counts."""
    indicators = np.eye(targets.classes, dtype=np.float32)
    sums = np.zeros((targets.classes, *train.shape(name)), dtype=complex)
    for block in in_blocks(rows):
        parts = train.get(name, block).view(np.float32)  # real and imaginary parts in turn
        sums += np.tensordot(indicators[train.label[block]].T, parts, 1).view(np.complex64)
    return sums, np.bincount(train.label[rows], minlength=targets.classes)


def _main_response(sums: np.ndarray, counts: np.ndarray) -> _Response:
    """The spatial component in which the class means differ most, and their denoised time courses in it."""
    counts = np.maximum(counts, 1)
    means = sums / counts[:, None, None]
    common = means.mean(axis=0)
    contrasts = means - common
    parts = contrasts.view(np.float64)
    _, components = np.linalg.eigh(np.sum(parts @ parts.mT, axis=0))
    pattern = components[:, -1]
    templates = pattern @ contrasts

    # A Wiener filter. Codes share a spectrum and frequencies each have their own, so it weighs both.
    noise = np.mean(1 / counts) * (1 - 1 / len(counts))
    power = np.abs(templates) ** 2
    expected_power = (smoothed(power, 1) + smoothed(power.mean(axis=0), 2)) / 2
    templates *= np.maximum(1 - noise / (expected_power + 1e-30), _LEAST_GAIN)

    # What every stimulus evokes must favour no class.
    shared = pattern @ common
    shared /= np.linalg.norm(shared) + 1e-30
    return _Response(pattern, templates - np.outer(templates @ shared.conj(), shared))


def _held_out_match(responses: list[_Response], sums: np.ndarray, counts: np.ndarray) -> float:
    """Standard errors by which each fold's windows match their class in the other folds' response."""
    match = variance = 0.0
    for response, fold_sums, fold_counts in zip(responses, sums, counts, strict=True):
        filtered = response.pattern @ fold_sums
        filtered -= np.outer(fold_counts / fold_counts.sum(), filtered.sum(axis=0))
        match += np.vdot(response.templates, filtered).real
        variance += fold_counts @ np.sum(np.abs(response.templates) ** 2, axis=1) / 2
    return match / np.sqrt(variance + 1e-30)


def _on_one_scale(response: _Response, reference: np.ndarray, edges: list[int]) -> np.ndarray:
    """Templates with a mean energy of 1 in each octave, and the sign that the reference pattern has."""
    sign = 1 if response.pattern @ reference >= 0 else -1
    size = np.sqrt(octave_energy(response.templates, edges).mean(axis=0)) + 1e-30
    return sign * response.templates / size.repeat(np.diff(edges))


def _pattern_prior(patterns: np.ndarray, energies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The prior's axes, mean and variance, from (S, octaves, C) patterns and (S, octaves) energies."""
    # Sessions count about equally, unless they are short.
    share = energies / (energies + np.median(energies, axis=0))
    share /= share.sum(axis=0)
    mean = np.einsum("so,soc->oc", share, patterns)
    deviations = patterns - mean
    covariance = np.einsum("so,soc,sod->ocd", share, deviations, deviations.conj()).real
    covariance += _LEAST_VARIATION * np.einsum("oc,od->ocd", mean, mean.conj()).real
    variance, axes = np.linalg.eigh(covariance)

    # A measured pattern holds noise, by which sessions seem to differ more than they do.
    noise = np.sum(share * (1 - share) / np.maximum(energies, 1), axis=0)[:, None]
    measured_level = variance.mean(axis=1, keepdims=True)
    least_level = _LEAST_VARIATION * np.mean(np.abs(mean) ** 2, axis=1, keepdims=True)
    level = np.maximum(measured_level - noise, least_level)
    shape = np.maximum(variance, 0) / (measured_level + 1e-30)
    variance = level * ((1 - _EVEN_SHARE) * shape + _EVEN_SHARE) + 1e-9
    return axes, np.einsum("oc,ocd->od", mean, axes), variance
