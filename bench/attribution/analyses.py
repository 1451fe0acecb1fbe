"""Every analysis of a decoder, gathered one fold at a time so that memory stays bounded."""

import numpy as np

from bench.attribution.embedding import embed_features, embed_representation
from bench.attribution.evoked_patterns import evoked_patterns
from bench.attribution.held_out import HeldOut
from bench.attribution.methods import attribute
from bench.attribution.patterns import band_patterns, csp_patterns, power_and_scores
from bench.attribution.perturbation import Disturbance, effect
from bench.attribution.profiles import AttributionSums
from bench.data.metadata import Metadata
from bench.engine.delivery import Answers
from bench.results.explanation import Attribution, Effect, Embedding, Pattern, Perturbation
from bench.stats.cells import cell_mean, count_cells
from bench.stats.predictions import Predictions


class Analyses:
    """Models fitted apart share no coordinates, so the first fold alone gives a representation and filters.

    `metadata` is that of all the windows that will be added, in the order in which they are added.
    """

    def __init__(self, first_fold: HeldOut, metadata: Metadata, seed: int) -> None:
        self._first_fold = first_fold
        self._metadata = metadata
        self._seed = seed
        self._random = np.random.default_rng(seed)
        self._disturbance = Disturbance.choose(first_fold, self._random)
        self._sums = AttributionSums(metadata.classes, first_fold.layout)
        # Each fold's answers.
        self._as_recorded: list[Answers] = []
        self._with_noise: list[Answers] = []
        self._with_spikes: list[Answers] = []
        self._powers_and_scores: list[tuple[np.ndarray, np.ndarray]] = []
        self._features: dict[str, list[np.ndarray]] = {name: [] for name in first_fold.features}
        self.add(first_fold)

    def add(self, held: HeldOut) -> None:
        self._sums.add(attribute(held, self._seed), held.metadata.label, held.answers.predicted)

        with_noise, with_spikes = self._disturbance.responses(held, self._random)
        self._as_recorded.append(held.answers)
        self._with_noise.append(with_noise)
        self._with_spikes.append(with_spikes)

        powers_and_scores = power_and_scores(held)
        if powers_and_scores is not None:
            self._powers_and_scores.append(powers_and_scores)
        for name, parts in self._features.items():
            parts.append(held.features[name])

    def predictions(self) -> Predictions:
        """The decoder's answers to the windows as they were recorded."""
        return self._predictions(Answers.joined(self._as_recorded))

    def attribution(self) -> Attribution:
        return self._sums.result()

    def patterns(self) -> list[Pattern]:
        patterns = csp_patterns(self._first_fold) + evoked_patterns(self._first_fold)
        if self._powers_and_scores:
            channels = self._first_fold.layout["eeg"].channels
            patterns += band_patterns(self._powers_and_scores, self._metadata.classes, channels)
        return patterns

    def embedding(self) -> Embedding | None:
        representation = embed_representation(self._first_fold, self._seed)
        if representation is not None:
            return representation
        features = {name: np.concatenate(parts) for name, parts in self._features.items()}
        return embed_features(features, self._metadata, self._seed)

    def perturbation(self) -> Perturbation:
        noise_alone = self._effect(self._with_noise)
        with_spikes = self._effect(self._with_spikes)
        return self._disturbance.report(self._first_fold, noise_alone, with_spikes, self._random)

    def _effect(self, disturbed: list[Answers]) -> Effect:
        before = Answers.joined(self._as_recorded)
        after = Answers.joined(disturbed)
        return effect(before, after, score=cell_mean(count_cells(self._predictions(after))))

    def _predictions(self, answers: Answers) -> Predictions:
        rows = np.arange(len(self._metadata))
        return Predictions.of(self._metadata, rows, answers.predicted)
