"""t-SNE of what a decoder's last layer sees (the EPECT paper's section 4.8)."""

from collections.abc import Mapping

import numpy as np

from bench.attribution.held_out import HeldOut
from bench.data.metadata import Metadata
from bench.models.solvers.linear import spread
from bench.results.explanation import Embedding

PERPLEXITY = 30.0  # as in the paper, as is the next
ITERATIONS = 1000
_BATCH = 64
_FEWEST_WINDOWS = 10


def embed_representation(held: HeldOut, seed: int) -> Embedding | None:
    """A network's pooled representation; None for a decoder that has none."""
    represent = getattr(getattr(held.predictor, "network", None), "represent", None)
    network_input = getattr(held.predictor, "network_input", None)
    if represent is None or network_input is None or held.stateful:
        return None
    import torch

    x = torch.tensor(network_input(held.features), dtype=torch.float64)
    vectors = torch.cat([represent(part) for part in x.split(_BATCH)]).numpy()
    return _embed("pooled representation", vectors, held.metadata, seed)


def embed_features(features: Mapping[str, np.ndarray], metadata: Metadata, seed: int) -> Embedding | None:
    """Standardised (N, ...) features. They are not fitted, so windows of every fold can share one map."""
    columns = []
    for x in features.values():
        flat = x.reshape(len(x), -1)
        columns += [flat.real, flat.imag] if np.iscomplexobj(flat) else [flat]
    vectors = np.hstack(columns, dtype=float)
    vectors = np.nan_to_num(vectors, copy=False, posinf=0, neginf=0)
    z_scores = (vectors - vectors.mean(axis=0)) / spread(vectors)
    return _embed("input features", z_scores, metadata, seed)


def _embed(name: str, vectors: np.ndarray, metadata: Metadata, seed: int) -> Embedding | None:
    """None if there are too few windows, or they are all alike."""
    if len(vectors) < _FEWEST_WINDOWS or not np.ptp(vectors, axis=0).any():
        return None
    from sklearn.manifold import TSNE

    perplexity = min(PERPLEXITY, (len(vectors) - 1) // 3)  # t-SNE looks at three times as many neighbours
    start = "pca" if vectors.shape[1] > 1 else "random"
    tsne = TSNE(perplexity=perplexity, max_iter=ITERATIONS, init=start, random_state=seed)
    points = tsne.fit_transform(vectors).astype(float)
    return Embedding(
        of=name,
        perplexity=perplexity,
        points=points.round(3).tolist(),
        labels=[metadata.classes[code] for code in metadata.label],
        subjects=metadata.subject.tolist(),
    )
