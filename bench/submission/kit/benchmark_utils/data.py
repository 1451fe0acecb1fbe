"""Arrays, tensors and loaders."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, default_collate

_CHANNELS = """
    Fp1 Fp2 AF7 AF3 AFz AF4 AF8 F7 F5 F3 F1 Fz F2 F4 F6 F8 FT7 FC5 FC3 FC1 FCz FC2 FC4 FC6 FT8
    T7 C5 C3 C1 Cz C2 C4 C6 T8 TP7 CP5 CP3 CP1 CPz CP2 CP4 CP6 TP8
    P9 P7 P5 P3 P1 Pz P2 P4 P6 P8 P10 PO7 PO3 POz PO4 PO8 O1 Oz O2 Iz
"""
# The count and the first eight are the organisers'; the rest continue the 10-10 system from front to back.
STANDARD_EEG_CHANNELS = _CHANNELS.split()

Item = tuple[torch.Tensor, torch.Tensor, dict[str, torch.Tensor]]


def to_numpy(x: Any) -> np.ndarray:
    return x.detach().cpu().numpy() if isinstance(x, torch.Tensor) else np.asarray(x)


def get_device() -> str:
    return os.environ.get("COMPET_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")


def chs_info_from_names(ch_names: Sequence[str] | None) -> list[dict[str, str]] | None:
    return None if ch_names is None else [{"ch_name": name} for name in ch_names]


def subject_ids(info: Mapping[str, Any], n: int) -> np.ndarray:
    for key in ("subject_id", "record_id"):
        if key in info:
            return to_numpy(info[key]).reshape(-1)
    return np.zeros(n, dtype=np.int64)


def as_target(y: Any) -> torch.Tensor:
    target = torch.as_tensor(y)
    return target.float() if target.is_floating_point() else target.long()


def resample_labels(seq: Any, new_len: int) -> Any:
    labels = seq if isinstance(seq, torch.Tensor) else np.asarray(seq)
    taken = labels[..., np.arange(new_len) * labels.shape[-1] // new_len]
    return type(seq)(taken.tolist()) if isinstance(seq, list | tuple) else taken


def group_split(groups: Any, test_size: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.model_selection import GroupShuffleSplit

    return next(GroupShuffleSplit(1, test_size=test_size, random_state=seed).split(groups, groups=groups))


class _Windows(Dataset[Item]):
    def __init__(self, y: Any, record_id: Any, onset: Any, stream_id: Any = None, context_id: Any = None):
        self.y = as_target(y)
        record_id = np.zeros(len(self.y)) if record_id is None else record_id
        info = {
            "record_id": record_id,
            "onset": np.arange(len(self.y)) if onset is None else onset,
            "stream_id": record_id if stream_id is None else stream_id,
            "context_id": context_id,
        }
        self.info = {key: torch.as_tensor(ids).long() for key, ids in info.items() if ids is not None}

    def __len__(self) -> int:
        return len(self.y)

    def _item(self, window: Any, index: int) -> Item:
        info = {key: values[index] for key, values in self.info.items()}
        return torch.as_tensor(window, dtype=torch.float32), self.y[index], info


class ArrayWindows(_Windows):
    def __init__(
        self,
        X: Any,
        y: Any,
        record_id: Any = None,
        onset: Any = None,
        stream_id: Any = None,
        context_id: Any = None,
    ) -> None:
        super().__init__(y, record_id, onset, stream_id, context_id)
        self.X = torch.as_tensor(X, dtype=torch.float32)

    def __getitem__(self, index: int) -> Item:
        return self._item(self.X[index], index)


class SegmentWindows(_Windows):
    """Windows read on demand from a neuralset dataset, whose items hold a batch of one in `data`."""

    def __init__(self, seg_ds: Any, y: Any, record_id: Any, onset: Any, eeg_key: str = "eeg") -> None:
        super().__init__(y, record_id, onset)
        self.seg_ds, self.eeg_key = seg_ds, eeg_key

    def __getitem__(self, index: int) -> Item:
        window = self.seg_ds[index].data[self.eeg_key]
        return self._item(window.reshape(window.shape[-2:]), index)


def _collate(items: list[Item], device: str) -> Item:
    X, y, info = default_collate(items)
    return X.to(device), y.to(device), info


def make_loader(
    X: Any,
    y: Any,
    batch_size: int = 32,
    shuffle: bool = False,
    record_id: Any = None,
    onset: Any = None,
    stream_id: Any = None,
    context_id: Any = None,
    device: str = "cpu",
) -> DataLoader[Item]:
    windows = ArrayWindows(X, y, record_id, onset, stream_id, context_id)
    return DataLoader(windows, batch_size, shuffle, collate_fn=partial(_collate, device=device))


def make_segment_loader(
    seg_ds: Any,
    y: Any,
    record_id: Any,
    onset: Any,
    batch_size: int = 32,
    shuffle: bool = False,
    device: str = "cpu",
) -> DataLoader[Item]:
    windows = SegmentWindows(seg_ds, y, record_id, onset)
    return DataLoader(windows, batch_size, shuffle, collate_fn=partial(_collate, device=device))


def gather(loader: Any, transform: Any) -> tuple[np.ndarray, np.ndarray]:
    """`transform(X)` and `y` of every batch, joined."""
    pairs = [(transform(X), to_numpy(y)) for X, y, *_ in loader]
    return np.concatenate([X for X, _ in pairs]), np.concatenate([y for _, y in pairs])
