"""A random forest on EPECT's frame features. scikit-learn grows it, and arrays predict."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from bench.core.threads import given_cores
from bench.data.windows import MODALITIES
from bench.models.base import Decoder, Feature, Layout, Predictor, Training
from bench.models.features.frame_inputs import frame_features, frame_statistics, standardised_frames


@dataclass(eq=False)
class ForestPredictor(Predictor):
    """The nodes of all trees, end to end. A leaf is both its own children."""

    mean: np.ndarray  # (D,) of the frame features
    scale: np.ndarray
    roots: np.ndarray  # (trees,)
    children: np.ndarray  # (nodes, 2): where to go at or below the threshold, and above it
    column: np.ndarray  # (nodes,) of the flattened features
    threshold: np.ndarray  # (nodes,)
    shares: np.ndarray  # (nodes, classes)
    depth: int

    def predict_proba(self, features: Mapping[str, np.ndarray]) -> np.ndarray:
        x = standardised_frames(features, self.mean, self.scale)
        x = x.reshape(len(x), -1)
        node = np.tile(self.roots, (len(x), 1))
        for _ in range(self.depth):
            above = np.take_along_axis(x, self.column[node], axis=1) > self.threshold[node]
            node = self.children[node, above.astype(int)]
        return self.shares[node].mean(axis=1)


class Forest(Decoder, frozen=True):
    """Flattened frame features into a random forest."""

    trees: int = Field(100, ge=1)
    leaf: int = Field(1, ge=1)  # fewest windows in a leaf

    modalities = MODALITIES
    grid = {"leaf": (5, 1)}

    def features(self, layout: Layout) -> dict[str, Feature]:
        return frame_features(layout)

    def fit(self, training: Training) -> Predictor:
        from sklearn.ensemble import RandomForestClassifier

        train = training.train
        mean, scale = frame_statistics(train)
        x = standardised_frames(train.take(slice(None)), mean, scale).reshape(len(train), -1)
        forest = RandomForestClassifier(
            self.trees, min_samples_leaf=self.leaf, class_weight="balanced", random_state=training.seed
        )
        forest.set_params(n_jobs=given_cores()).fit(x, train.label)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        # scikit-learn numbers nodes within each tree, and gives a leaf negative children and column.
        within_tree = np.vstack(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
        )
        itself = np.arange(len(within_tree))[:, None]
        children = np.where(within_tree < 0, itself, within_tree + roots.repeat(sizes)[:, None])
        return ForestPredictor(
            mean=mean,
            scale=scale,
            roots=roots,
            children=children,
            column=np.concatenate([tree.feature for tree in trees]).clip(0),
            threshold=np.concatenate([tree.threshold for tree in trees]),
            shares=np.vstack([tree.value[:, 0] for tree in trees]),
            depth=max(int(tree.max_depth) for tree in trees),
        )
