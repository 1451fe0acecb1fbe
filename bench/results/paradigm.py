"""What the data's paradigm decides about a result: its models, its metric and its transfer rate."""

from collections.abc import Sequence

from bench.data.windows import Description, Paradigm
from bench.results.run import ScoredFile
from bench.stats.cells import Cell, sum_over_seeds
from bench.stats.measurement import USUAL_METRIC, Metric
from bench.stats.transfer_rate import TransferRate, transfer_rate

GAZE_SHIFT_SECONDS = 0.5  # between selections, as studies of spellers commonly allow
# When no model is named: the baselines that a reviewer asks for, and the decoder to beat.
USUAL_MODELS: dict[Paradigm, tuple[str, ...]] = {
    "imagery": ("csp", "riemann", "adaptive"),
    "erp": ("erp-lda", "xdawn", "adaptive"),
    "ssvep": ("cca", "trca", "adaptive"),
    "cvep": ("trca", "adaptive"),
    "workload": ("spectral", "riemann", "adaptive"),
}


def paradigm_metric(data: Description) -> Metric:
    """Targets are rare in `erp`, and a speller ranks its flashes, so no one threshold matters there."""
    return "auc" if data.paradigm == "erp" else USUAL_METRIC


def paradigm_transfer_rate(
    data: Description | ScoredFile, cells_by_seed: Sequence[Sequence[Cell]]
) -> TransferRate | None:
    """A selection lasts from the stimulus's onset to the window's end, and then the gaze has to move."""
    if not isinstance(data, Description) or data.paradigm not in ("ssvep", "cvep"):
        return None
    window = max(geometry.seconds for geometry in data.modalities.values())
    delay = max(data.window_start or 0.0, 0.0)
    return transfer_rate(sum_over_seeds(cells_by_seed), delay + window + GAZE_SHIFT_SECONDS)
