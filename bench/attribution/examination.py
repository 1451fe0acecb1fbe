"""Every analysis of a decoder, gathered one fold at a time."""

from typing import Any

import numpy as np

from bench.attribution.embedding import embed_features, embed_representation
from bench.attribution.held_out import HeldOut
from bench.attribution.methods import attribute
from bench.attribution.patterns import band_patterns, csp_patterns, power_and_scores
from bench.attribution.perturbation import Disturbance, effect
from bench.attribution.profiles import Tally
from bench.data.metadata import Metadata
from bench.stats.cells import Cell, cell_mean, chance_level, count_cells
from bench.stats.intervals import estimate_score
from bench.stats.predictions import Predictions


class Examination:
    """Models fitted apart share no coordinates, so the `first` alone gives a representation and filters."""

    def __init__(self, first: HeldOut, seed: int) -> None:
        self.first, self.seed, self.random = first, seed, np.random.default_rng(seed)
        self.disturbance = Disturbance.choose(first, self.random)
        self.tally = Tally(first.metadata.classes, first.layout)
        self.answers: list[np.ndarray] = []  # (3, N, classes): as recorded, with noise, and with spikes too
        self.powers: list[tuple[np.ndarray, np.ndarray]] = []
        self.features: dict[str, list[np.ndarray]] = {name: [] for name in first.features}

    def add(self, held: HeldOut) -> None:
        self.tally.add(attribute(held, self.seed), held.metadata.label, held.probability.argmax(axis=1))
        self.answers.append(np.array([held.probability, *self.disturbance.responses(held, self.random)]))
        self.powers += filter(None, [power_and_scores(held)])
        for name, parts in self.features.items():
            parts.append(held.features[name])

    def findings(self, metadata: Metadata, refitted: bool) -> dict[str, Any]:
        """Fields of an `Explanation`. `metadata` is that of the windows added, in their order."""

        def cells(probability: np.ndarray) -> list[Cell]:
            return count_cells(Predictions.of(metadata, np.arange(len(metadata)), probability.argmax(axis=1)))

        first, (clean, *disturbed) = self.first, np.concatenate(self.answers, axis=1)
        estimate = estimate_score(cells(clean), refitted)
        noise_alone, with_spikes = (effect(clean, each, cell_mean(cells(each))) for each in disturbed)
        channels = first.layout["eeg"].channels if self.powers else ()
        embedding = embed_representation(first, self.seed) or embed_features(
            {name: np.concatenate(parts) for name, parts in self.features.items()}, metadata, self.seed
        )
        return {
            "score": estimate.value,
            "ci95": estimate.interval(),
            "chance": chance_level(cells(clean)),
            "attribution": self.tally.result(),
            "patterns": csp_patterns(first) + band_patterns(self.powers, metadata.classes, channels),
            "embedding": embedding,
            "perturbation": self.disturbance.report(first, noise_alone, with_spikes, self.random),
        }
