"""What a packaged decoder needs around its features and predictor. The packager copies this source."""

import json
from pathlib import Path
from typing import Any

import numpy as np


def restore_value(saved: Any, arrays: Any, definitions: dict[str, Any]) -> Any:
    """A value from its saved form: JSON, in which each object has one key that names its kind."""
    if isinstance(saved, list):
        return [restore_value(item, arrays, definitions) for item in saved]
    if not isinstance(saved, dict):
        return saved
    ((kind, content),) = saved.items()
    if kind == "array":
        return arrays[content]
    if kind == "scalar":
        return arrays[content][()]
    if kind == "function":
        return definitions[content]
    items = restore_value(content, arrays, definitions)
    if kind == "tuple":
        return tuple(items)
    return dict(items) if kind == "dict" else definitions[kind](**dict(items))


class PackagedDecoder:
    """Features, then a predictor, behind the interface that the competition's evaluator calls."""

    def __init__(self, meta: dict[str, Any], definitions: dict[str, Any]) -> None:
        folder = Path(meta["submission_dir"])
        task = json.loads((folder / "bench.json").read_bytes())["task"]
        for key in ("n_classes", "sfreq", "n_times"):
            if not np.isclose(meta[key], task[key]):
                raise ValueError(f"this decoder was trained with {key} = {task[key]}, not {meta[key]}")
        given = [name.casefold() for name in meta["ch_names"]]
        if absent := [name for name in task["ch_names"] if name.casefold() not in given]:
            raise ValueError(f"this decoder was trained on channels that are not given: {', '.join(absent)}")
        self.channels = [given.index(name.casefold()) for name in task["ch_names"]]
        with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
            saved = json.loads((folder / "decoder.json").read_bytes())
            self.features, self.predictor = restore_value(saved, arrays, definitions)
        self.reset_state()

    def reset_state(self) -> None:
        self.predictor.reset()

    def predict(self, windows: np.ndarray) -> np.ndarray:
        """(B,) classes of the session's next (B, C, T) windows, in microvolts."""
        x = np.ascontiguousarray(windows[:, self.channels], dtype=np.float32)
        features = {name: function(x, **options) for name, (function, options) in self.features.items()}
        return self.predictor.predict_proba(features).argmax(axis=1)
