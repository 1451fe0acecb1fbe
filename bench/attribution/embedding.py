"""t-SNE of what a decoder's last layer sees (the EPECT paper's section 4.8)."""

import numpy as np

from bench.attribution.held_out import HeldOut
from bench.attribution.result import Embedding
from bench.models.linear import LinearPredictor, spread

PERPLEXITY, ITERATIONS = 30.0, 1000
_FEWEST_WINDOWS = 10


def representation(held: HeldOut) -> tuple[str, np.ndarray]:
    """What is embedded, in words, and its (N, D) values."""
    predictor = held.predictor
    network = getattr(predictor, "network", None)
    if hasattr(network, "represent") and hasattr(predictor, "network_input") and not held.stateful:
        import torch

        assert network is not None
        x = torch.tensor(predictor.network_input(held.features), dtype=torch.float64)
        return "pooled representation", torch.cat([network.represent(part) for part in x.split(64)]).numpy()
    if isinstance(predictor, LinearPredictor) and not held.stateful:
        name, vectors = "classifier's inputs", predictor.vectors(held.features)
    else:
        name, vectors = "input features", np.hstack([x.reshape(len(x), -1) for x in held.features.values()])
    vectors = np.nan_to_num(vectors.astype(float), posinf=0, neginf=0)
    return name, (vectors - vectors.mean(axis=0)) / spread(vectors)


def embed(held: HeldOut, seed: int) -> Embedding | None:
    """None if there are too few windows, or they are all alike."""
    name, vectors = representation(held)
    if len(vectors) < _FEWEST_WINDOWS or not np.ptp(vectors, axis=0).any():
        return None
    from sklearn.manifold import TSNE

    perplexity = min(PERPLEXITY, (len(vectors) - 1) // 3)
    start = "pca" if vectors.shape[1] > 1 else "random"
    points = TSNE(perplexity=perplexity, max_iter=ITERATIONS, init=start, random_state=seed).fit_transform(
        vectors
    )
    return Embedding(
        of=name,
        perplexity=perplexity,
        points=points.astype(float).round(3).tolist(),
        labels=[held.metadata.classes[code] for code in held.metadata.label],
        subjects=held.metadata.subject.tolist(),
    )
