"""Responses to flicker: each class's frequency (SSVEP), and its exact time course (c-VEP, locked SSVEP)."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from bench.data.windows import Geometry
from bench.models.adaptive.flicker.frequencies import fine_spectrum, found_frequencies
from bench.models.adaptive.flicker.harmonics import HARMONICS, HarmonicDetector, fit_harmonics
from bench.models.adaptive.flicker.template_fitting import FEWEST_TEMPLATE_CLASSES, fit_templates
from bench.models.adaptive.flicker.templates import TemplateDetector
from bench.models.adaptive.flicker.whitening import octave_edges, whitened_bins, whitened_spectrum
from bench.models.adaptive.scaling import unscaled
from bench.models.adaptive.stacking import Targets, in_blocks
from bench.models.adaptive.views.linear import (
    LinearScorer,
    column_grid,
    held_out_scores,
    linear_blend,
    regressions,
    scaled_votes,
)
from bench.models.adaptive.views.view import Regression, Scorer, View, ViewFit
from bench.models.base import Feature, Rows, TaskFacts

_FEWEST_BINS = 8
_POWER_ROWS = 2 * HARMONICS  # each harmonic's power over all channels, and through the spatial filter
_TEMPLATE_ROWS = 2  # scores by the training subjects' spatial pattern, and by the session's
_LEAST_HARMONIC_SHARE = 0.7  # of the power that templates find


@dataclass(eq=False)
class FlickerDetectors:
    """Either may be absent."""

    classes: int
    harmonics: HarmonicDetector | None
    templates: TemplateDetector | None

    def reset(self, memory: int) -> None:
        for detector in (self.harmonics, self.templates):
            if detector is not None:
                detector.reset(memory)

    def detect(self, x: np.ndarray) -> np.ndarray:
        """(B, D): rows of harmonic power with a column for each frequency, then rows of class scores."""
        columns = []
        guide = np.zeros((len(x), self.classes))
        if self.harmonics is not None:
            powers, guide = self.harmonics.detect(x)
            columns.append(powers)
        if self.templates is not None:
            columns.append(self.templates.detect(x, guide).mT.reshape(len(x), -1))
        return np.hstack(columns)

    def primed(self, x: np.ndarray, label: np.ndarray) -> "FlickerDetectors":
        harmonics = None if self.harmonics is None else self.harmonics.primed(x, label)
        templates = None if self.templates is None else self.templates.primed(x, label)
        return FlickerDetectors(self.classes, harmonics, templates)

    def votes(self) -> list[np.ndarray]:
        """For each of those rows, the (columns, K) matrix that makes it class scores, with no fitting."""
        votes = []
        if self.harmonics is not None:
            flickers = self.harmonics.flickers
            vote = np.eye(self.classes)[flickers]
            vote[:, ~flickers] = -1  # power at any frequency counts against rest
            votes += [vote - vote.mean(axis=1, keepdims=True)] * _POWER_ROWS
        if self.templates is not None:
            votes += [np.eye(self.classes)] * _TEMPLATE_ROWS
        return votes


@dataclass(eq=False)
class FlickerScorer(Scorer):
    detectors: FlickerDetectors
    linear: LinearScorer

    def reset(self, memory: int) -> None:
        self.detectors.reset(memory)

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.linear.scores(self.detectors.detect(x))

    def primed(self, x: np.ndarray, label: np.ndarray) -> Scorer:
        return replace(self, detectors=self.detectors.primed(x, label))


def _is_a_code(harmonics: HarmonicDetector, templates: TemplateDetector) -> bool:
    """A code's spectrum has peaks too, but they hold only a part of the response."""
    return harmonics.strength.sum() < _LEAST_HARMONIC_SHARE * np.sum(np.abs(templates.mean) ** 2)


def fit_flicker(train: Rows, name: str, targets: Targets, eeg: Geometry, hertz: np.ndarray) -> ViewFit | None:
    are_stated = hertz.any()
    if not are_stated:
        hertz = found_frequencies(train, f"{name} peaks", targets.classes, eeg)
    harmonics = fit_harmonics(train, name, targets, hertz, eeg) if hertz.any() else []
    templates = fit_templates(train, name, targets, octave_edges(eeg))
    if harmonics and templates and not are_stated and _is_a_code(harmonics[-1], templates[-1]):
        harmonics = []
    if not harmonics and not templates:
        return None
    pairs = zip_longest(harmonics, templates)  # with None for a detector that is not used
    *by_fold, final = [FlickerDetectors(targets.classes, *pair) for pair in pairs]

    votes = final.votes()
    detected = np.zeros((len(train), sum(len(vote) for vote in votes)), dtype=np.float32)
    for detectors, fold in zip(by_fold, targets.folds, strict=True):
        for session in targets.shuffled_sessions(fold):
            detectors.reset(targets.memory)
            for rows in in_blocks(session):
                detected[rows] = detectors.detect(train.get(name, rows))

    classifiers = scaled_votes(detected, votes, targets)
    if harmonics:  # a regression learns that some frequencies evoke more than others, and where rest lies
        powers = column_grid(_POWER_ROWS, len(harmonics[0].references))
        classifiers += regressions(train.with_features({name: detected}), name, targets, powers)

    def blended(shares: np.ndarray) -> FlickerScorer:
        return FlickerScorer(final, linear_blend(classifiers, detected.shape[1], shares))

    return ViewFit(held_out_scores(classifiers), blended)


def flicker_views(eeg: Geometry, channels: list[int], task: TaskFacts) -> dict[str, View]:
    bins = whitened_bins(eeg)
    if len(bins) < _FEWEST_BINS:
        return {}
    hertz = np.array([task.frequencies.get(name, 0.0) for name in task.classes])
    options = {"channels": channels, "sfreq": eeg.sfreq, "first": bins.start, "edges": octave_edges(eeg)}
    options["stimuli"] = list(task.frequencies.values())
    training_features = {} if hertz.any() else {"peaks": Feature(fine_spectrum, "eeg", options)}
    fit = partial(fit_flicker, eeg=eeg, hertz=hertz)
    feature = Feature(whitened_spectrum, "eeg", options)
    personal = _personal_templates(len(channels), len(bins), task)
    return {"flicker": View(feature, fit, training_features, personal)}


def _personal_templates(channels: int, bins: int, task: TaskFacts) -> list[Regression]:
    """A regression on the whole spectrum, whose weights are a person's own templates."""
    if len(task.classes) < FEWEST_TEMPLATE_CLASSES:
        return []
    grid = column_grid(channels, 2 * bins).T  # a bin has a real and an imaginary part
    return [Regression(np.arange(grid.size), grid, unscaled)]
