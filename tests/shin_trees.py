"""Generated trees in the layouts of Shin 2017 and Shin 2018, with a response planted in both modalities."""

import numpy as np
from scipy.io import savemat

EEG = ["C3", "C4", "Cz", "HEOG", "VEOG"]
PAIRS = ["C3FC3", "C4FC4", "CzFCz"]
EEG_RATE, FNIRS_RATE = 200, 10
OFFSETS = (7.0, 31.0, 16.0)  # the fNIRS clock less the EEG clock, by session


def session_signals(random, times, codes, seconds, length, offset):
    """From its marker on, class k adds a 10 Hz burst to EEG channel k and a bump of HbO to pair k."""
    eeg = 5 * random.standard_normal((round(length * EEG_RATE), len(EEG)))
    hbo = 0.05 * random.standard_normal((round((length + offset) * FNIRS_RATE), len(PAIRS)))
    for time, code in zip(times, codes, strict=True):
        first = round(time * EEG_RATE)
        burst = np.arange(round(seconds * EEG_RATE))
        eeg[first + burst, code] += 20 * np.sin(2 * np.pi * 10 * burst / EEG_RATE)
        first = round((time + offset) * FNIRS_RATE)
        hbo[first : first + round(seconds * FNIRS_RATE), code] += np.hanning(round(seconds * FNIRS_RATE))
    return eeg, hbo  # µV and µmol/L


def cnt(x, rate, names):
    return {"x": x, "fs": float(rate), "clab": np.array(names, object)}


def mrk(times, codes):
    return {
        "time": 1000 * np.asarray(times, float)[None],
        "event": {"desc": np.asarray(codes, float)[:, None]},
    }


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {path.stem: value})


def intensities(hbo):
    """Light at 760 and 850 nm after passing through this HbO, with half as much HbR lost."""
    change = 1e-6 * np.stack([hbo, -0.5 * hbo])
    extinction = np.array([[586.0, 1548.52], [1058.0, 691.32]]) * 3 * np.array([[7.15], [5.98]])
    return np.hstack(0.4 * 10 ** -np.tensordot(extinction, change, axes=1))


def shin2017(root, subjects=3, trials=4):
    for subject in range(1, subjects + 1):
        random = np.random.default_rng(subject)
        cells = {name: np.empty((1, 6), object) for name in ("eeg", "eeg marks", "fnirs", "fnirs marks")}
        for cell in range(6):
            times = 15 + np.cumsum(random.uniform(25, 27, trials)) - 25
            codes, offset = random.permutation(np.arange(trials) % 2), OFFSETS[cell // 2]
            # Arithmetic answers one channel further on, which tells the tasks apart.
            eeg, hbo = session_signals(random, times, codes + cell % 2, 10, times[-1] + 15, offset)
            optodes = [pair + band for band in ("lowWL", "highWL") for pair in PAIRS]
            cells["eeg"][0, cell], cells["eeg marks"][0, cell] = (
                cnt(eeg, EEG_RATE, EEG),
                mrk(times, 16 + 16 * codes),
            )
            cells["fnirs"][0, cell] = cnt(intensities(hbo), FNIRS_RATE, optodes)
            cells["fnirs marks"][0, cell] = mrk(times + offset, 1 + codes)
        homes = {
            "eeg": root / "EEG_01-29" / f"subject {subject:02}" / "with occular artifact",
            "fnirs": root / "NIRS_01-29" / f"subject {subject:02}",
        }
        for modality, home in homes.items():
            write(home / "cnt.mat", cells[modality])
            write(home / "mrk.mat", cells[f"{modality} marks"])
    return root


def _session_2018(random, task, offset):
    """A session's signals, its EEG markers and its fNIRS markers, each as (times, codes)."""
    if task == "wg":
        starts, kinds = np.cumsum(random.uniform(24, 28, 4)) - 14, random.permutation([0, 0, 1, 1])
        planted, eeg_marks, fnirs_codes = (starts, kinds, 10), (starts, 16 + 16 * kinds), 1 + kinds
    elif task == "nback":
        starts, kinds = np.cumsum(random.uniform(62, 68, 3)) - 52, random.permutation(3)
        stimuli = np.r_[starts + 2, starts + 4], np.repeat([16, 64], 3)  # not trials here
        planted, fnirs_codes = (starts, kinds, 40), 7 + kinds
        eeg_marks = np.r_[starts, stimuli[0]], np.r_[112 + 16 * kinds, stimuli[1]]
    else:
        starts = np.cumsum([10, *random.permutation([62, 66, 71])]) + random.uniform(0, 0.4)
        times, kinds = (
            (starts[:, None] + 3 + 10 * np.arange(4)).ravel(),
            random.permutation(np.arange(16) % 2),
        )
        planted, fnirs_codes = (times, kinds, 2.5), np.full(4, 3)
        eeg_marks = np.r_[starts, times], np.r_[np.full(4, 48), 16 + 16 * kinds]
    length = round(starts[-1] + (20 if task == "wg" else 55))
    return *session_signals(random, *planted, length, offset), eeg_marks, (starts + offset, fnirs_codes)


def shin2018(root, task, subjects=3, edit_fnirs_markers=lambda times, codes: (times, codes)):
    for subject in range(1, subjects + 1):
        random = np.random.default_rng(subject)
        eeg, hbo, eeg_marks, fnirs_marks = zip(
            *(_session_2018(random, task, offset) for offset in OFFSETS), strict=True
        )

        def joined(signals, rate, marks):
            begins = np.cumsum([0, *map(len, signals)]) / rate
            times = np.concatenate([own + begin for (own, _), begin in zip(marks, begins, strict=False)])
            order = np.argsort(times)
            return times[order], np.concatenate([codes for _, codes in marks])[order]

        home = root / f"VP{subject:03}-EEG"
        write(home / f"cnt_{task}.mat", cnt(np.vstack(eeg), EEG_RATE, EEG))
        write(home / f"mrk_{task}.mat", mrk(*joined(eeg, EEG_RATE, eeg_marks)))
        # Each session starts from its own level, in mmol/L.
        oxy = 1e-3 * np.vstack([own + level for own, level in zip(hbo, (0, 30, -20), strict=True)])
        home = root / f"VP{subject:03}-NIRS"
        write(
            home / f"cnt_{task}.mat",
            {"oxy": cnt(oxy, FNIRS_RATE, PAIRS), "deoxy": cnt(-oxy / 2, FNIRS_RATE, PAIRS)},
        )
        write(home / f"mrk_{task}.mat", mrk(*edit_fnirs_markers(*joined(hbo, FNIRS_RATE, fnirs_marks))))
    return root
