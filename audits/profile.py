"""What an organiser states of a task: its size, its time limit and the machine that entries run on."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from bench.audits.policy import read_settings
from bench.core.errors import InputError
from bench.data.windows import Geometry
from bench.submission.task import MOST_CLASSES, PROTEUS, excess_size

_GEOMETRY = re.compile(r"(?:(eeg|fnirs):)?(\d+)[x×*](\d+)@(\d+(?:\.\d*)?)(?:hz)?")


class TaskProfile(BaseModel, frozen=True, extra="forbid", strict=True, allow_inf_nan=False):
    """The defaults are for a model that is no entry to anything."""

    name: str = "general"
    # The task of a model that does not state its own, as in --geometry and --classes.
    geometry: str | None = None
    channels: list[str] = []  # their names
    classes: int | None = Field(None, ge=2, le=MOST_CLASSES)
    windows: int = Field(21_600, ge=1)  # that one loaded model must answer: by default a day, at 4 s each
    session_windows: int = Field(200, ge=1)
    seconds: float | None = Field(None, gt=0)  # allowed for loading and for all those windows
    packages: list[str] | None = None  # that the server can import, if that is known
    reserved_names: list[str] = []  # of the organiser's own solvers
    hosts: list[str] = ["huggingface.co", "hf.co"]  # that a model may download from


# Those that the organisers list, and what they bring along.
_SERVER_PACKAGES = """
    benchmark_utils benchopt torch torchvision torchaudio pandas sklearn mne moabb braindecode exca nemar
    neuralset neuralfetch neuraltrain neuralbench numpy scipy joblib threadpoolctl yaml pyriemann mne_bids
    h5py pyarrow lightning transformers peft huggingface_hub x_transformers torchinfo cloudpickle seaborn
    matplotlib nibabel tqdm einops safetensors pydantic typing_extensions PIL accelerate filelock fsspec
    jinja2 lightning_fabric networkx packaging pooch psutil pytorch_lightning regex requests skorch sympy
    tokenizers torchmetrics triton
"""
# Track 02. The sealed set's size is private, so these are the participants' estimates of it.
COMPETITION = TaskProfile(
    name="neural-interfaces-2026",
    geometry=f"{len(PROTEUS.ch_names)}x{PROTEUS.n_times}@{PROTEUS.sfreq:g}",
    channels=list(PROTEUS.ch_names),
    classes=PROTEUS.n_classes,
    windows=21_000,
    seconds=3600,
    packages=_SERVER_PACKAGES.split(),
    reserved_names=["Constant", "MeanLogReg", "Torch-Linear", "EEGNet", "REVE"],
)
GENERAL = TaskProfile()


def load_profile(profile: str | Path | TaskProfile | dict[str, Any]) -> TaskProfile:
    """The profile in a TOML file or a dict, or a built-in one by its name."""
    if isinstance(profile, TaskProfile):
        return profile
    if isinstance(profile, dict):
        return TaskProfile(**profile)
    built_in = {each.name: each for each in (COMPETITION, GENERAL)}
    if str(profile).lower() in built_in:
        return built_in[str(profile).lower()]
    path = Path(profile).expanduser()
    if not path.is_file():
        raise InputError(
            f"{path} does not exist. Give a TOML file as the profile, or {' or '.join(built_in)}."
        )
    loaded = read_settings(path, TaskProfile)
    if loaded.geometry is not None:
        parse_geometry(loaded.geometry, loaded.channels)  # a mistake is refused before any audit begins
    return loaded if "name" in loaded.model_fields_set else loaded.model_copy(update={"name": path.stem})


def parse_geometry(text: str, names: list[str] | None = None) -> dict[str, Geometry]:
    """By modality, from "22x512@128", "fnirs:36x100@10" or, for a hybrid, "22x512@128+36x100@10".

    `names` are those of the first modality's channels.
    """
    parts = "".join(text.lower().split()).split("+")
    layout: dict[str, Geometry] = {}
    for part in parts:
        found = _GEOMETRY.fullmatch(part)
        if found is None:
            raise _unusable_geometry(text)
        usual_modality = "fnirs" if "eeg" in layout else "eeg"
        modality = found[1] or usual_modality
        channels, samples, sfreq = int(found[2]), int(found[3]), float(found[4])
        if modality in layout or 0 in (channels, samples, sfreq):
            raise _unusable_geometry(text)
        require_affordable(channels, samples, f"The geometry {text!r}")
        given = names if names and not layout else channel_names(modality, channels)
        if len(given) != channels:
            raise InputError(f"The geometry {text!r} has {channels} channels, but {len(given)} are named.")
        layout[modality] = Geometry(sfreq=sfreq, channels=tuple(given), samples=samples)
    return layout


def _unusable_geometry(text: str) -> InputError:
    return InputError(
        f"The geometry {text!r} is not usable. Write CHANNELSxSAMPLES@HZ, as in 22x512@128; "
        "fnirs:36x100@10 for fNIRS; or 22x512@128+36x100@10 for both."
    )


def require_affordable(channels: int, samples: int, origin: str) -> None:
    excess = excess_size(channels, samples)
    if excess:
        raise InputError(f"{origin} has {excess}")


def channel_names(modality: str, count: int) -> list[str]:
    """Names for channels that were only counted. For EEG they are real sites, as far as those last."""
    sites = list(PROTEUS.ch_names[:count]) if modality == "eeg" else []
    return sites + [f"{modality.upper()}{number + 1}" for number in range(len(sites), count)]
