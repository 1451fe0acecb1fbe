"""The EPECT paper's section 4.6: spikes on ten channels, and noise on all.

The paper tests the perturbed scalp map alone, which involves no model. Here the windows are perturbed too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.attribution.held_out import HeldOut
from bench.engine.delivery import Answers
from bench.models.features.signal import centred
from bench.results.explanation import Effect, Perturbation

SPIKE = 10.0  # in standard deviations of the noise
SPIKED_CHANNELS = 10
_EEG_NOISE = 1.0  # microvolts
_FNIRS_NOISE_SHARE = 0.1  # of the typical amplitude, since fNIRS has no fixed unit


def amplitudes(signal: np.ndarray) -> np.ndarray:
    """(C,) root-mean-square amplitude of (N, C, T) windows."""
    powers = [np.mean(centred(window) ** 2, axis=-1) for window in signal]
    return np.sqrt(np.mean(powers, axis=0))


@dataclass(frozen=True, eq=False)
class Disturbance:
    modality: str
    channels: np.ndarray  # indices
    noise: float

    @classmethod
    def choose(cls, held: HeldOut, random: np.random.Generator) -> Self:
        if "eeg" in held.signals:
            modality = "eeg"
            noise = _EEG_NOISE
        else:
            modality = "fnirs"
            noise = _FNIRS_NOISE_SHARE * float(np.median(amplitudes(held.signals[modality])))
        channels = held.signals[modality].shape[1]
        spiked = SPIKED_CHANNELS
        if channels <= SPIKED_CHANNELS:
            spiked = (channels + 1) // 2  # half, so that some channels stay without a spike
        return cls(modality, np.sort(random.choice(channels, spiked, replace=False)), noise)

    def responses(self, held: HeldOut, random: np.random.Generator) -> tuple[Answers, Answers]:
        """The answers with the noise alone, and with a spike in mid-window as well."""
        signal = held.signals[self.modality]
        changed = signal + np.float32(self.noise) * random.standard_normal(signal.shape, np.float32)
        noisy = held.answers_with(self.modality, changed)
        changed[:, self.channels, signal.shape[-1] // 2] += SPIKE * self.noise
        return noisy, held.answers_with(self.modality, changed)

    def report(
        self, held: HeldOut, noise_alone: Effect, with_spikes: Effect, random: np.random.Generator
    ) -> Perturbation:
        """The maps are those of the first held-out subject."""
        from scipy.stats import wilcoxon

        metadata = held.metadata
        names = held.layout[self.modality].channels
        of_subject = metadata.subject == metadata.subjects[0]
        maps = {}
        for code in np.unique(metadata.label[of_subject]):
            rows = of_subject & (metadata.label == code)
            maps[metadata.classes[code]] = amplitudes(held.signals[self.modality][rows])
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


def effect(before: Answers, after: Answers, score: float) -> Effect:
    return Effect(
        probability_change=np.abs(after.probability - before.probability).sum(axis=1).mean() / 2,
        decisions_changed=np.mean(after.predicted != before.predicted),
        score=score,
    )
