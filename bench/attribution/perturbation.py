"""The EPECT paper's section 4.6: spikes on ten channels, and noise on all.

The paper tests the perturbed scalp map alone, which involves no model. Here the windows are perturbed too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.attribution.held_out import HeldOut
from bench.models.features.signal import centred
from bench.results.explanation import Effect, Perturbation

SPIKE, SPIKED_CHANNELS = 10.0, 10  # the spike is in standard deviations of the noise


def amplitudes(signal: np.ndarray) -> np.ndarray:
    """(C,) root-mean-square amplitude of (N, C, T) windows."""
    return np.sqrt(np.mean([np.mean(centred(window) ** 2, axis=-1) for window in signal], axis=0))


@dataclass(frozen=True, eq=False)
class Disturbance:
    modality: str
    channels: np.ndarray  # indices
    noise: float

    @classmethod
    def choose(cls, held: HeldOut, random: np.random.Generator) -> Self:
        """The noise is 1 µV. fNIRS has no fixed unit, so there it is a tenth of the typical amplitude."""
        modality = "eeg" if "eeg" in held.signals else "fnirs"
        count = held.signals[modality].shape[1]
        spiked = SPIKED_CHANNELS if count > SPIKED_CHANNELS else (count + 1) // 2
        noise = 1.0 if modality == "eeg" else float(np.median(amplitudes(held.signals[modality]))) / 10
        return cls(modality, np.sort(random.choice(count, spiked, replace=False)), noise)

    def responses(self, held: HeldOut, random: np.random.Generator) -> np.ndarray:
        """(2, N, classes) probabilities: with the noise alone, then with a spike in mid-window as well."""
        signal = held.signals[self.modality]
        changed = signal + np.float32(self.noise) * random.standard_normal(signal.shape, np.float32)
        noisy = held.probability_with(self.modality, changed)
        changed[:, self.channels, signal.shape[-1] // 2] += SPIKE * self.noise
        return np.array([noisy, held.probability_with(self.modality, changed)])

    def report(
        self, held: HeldOut, noise_alone: Effect, with_spikes: Effect, random: np.random.Generator
    ) -> Perturbation:
        """The maps are those of the first held-out subject."""
        from scipy.stats import wilcoxon

        metadata, names = held.metadata, held.layout[self.modality].channels
        own = metadata.subject == metadata.subjects[0]
        maps = {
            metadata.classes[code]: amplitudes(held.signals[self.modality][own & (metadata.label == code)])
            for code in np.unique(metadata.label[own])
        }
        before = next(iter(maps.values()))
        after = before + self.noise * random.standard_normal(len(before))
        after[self.channels] += SPIKE * self.noise
        statistic, p = wilcoxon(before, after) if self.noise else (0.0, 1.0)
        return Perturbation(
            modality=self.modality,
            spike=SPIKE * self.noise,
            noise=self.noise,
            channels=[names[index] for index in self.channels],
            subject=metadata.subjects[0],
            maps={label: dict(zip(names, values, strict=True)) for label, values in maps.items()},
            perturbed=dict(zip(names, after, strict=True)),
            wilcoxon=statistic,
            p=p,
            correlation=np.corrcoef(before, after)[0, 1] if np.ptp(before) else None,
            with_spikes=with_spikes,
            noise_alone=noise_alone,
        )


def effect(before: np.ndarray, after: np.ndarray, score: float) -> Effect:
    """From (N, classes) probabilities."""
    return Effect(
        probability_change=np.abs(after - before).sum(axis=1).mean() / 2,
        decisions_changed=np.mean(after.argmax(axis=1) != before.argmax(axis=1)),
        score=score,
    )
