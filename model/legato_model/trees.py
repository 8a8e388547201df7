"""Serves LightGBM's trees from bit-vector tables (QuickScorer; Lucchese et al. 2015).

Leaves are numbered left to right. For each feature and each interval between its thresholds there is one mask per
tree, of the leaves that such a value does not rule out. ANDing a row's masks leaves the exit leaf as the lowest bit.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from lightgbm import Booster
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from legato.errors import InvalidArgumentError
from legato_model.columns import WIDTH, Floats
from legato_model.jit import compiler

kernel = compiler(__name__, "legato_model.columns")

MAX_LEAVES = 16
ALL_LEAVES = 0xFFFF
Masks = NDArray[np.uint16]
Indexes = NDArray[np.int64]


class Forest(NamedTuple):
    """The trees of all targets, side by side."""

    # Feature f's thresholds are thresholds[starts[f] : starts[f + 1]].
    thresholds: Floats
    starts: Indexes
    # Its rows of masks begin at starts[f] + 2 f: one per interval, and a last for a missing value.
    masks: Masks
    leaves: Floats
    # Target t's trees are those from first_trees[t] to first_trees[t + 1].
    first_trees: Indexes


class _Split(NamedTuple):
    tree: int
    feature: int
    threshold: float
    missing_goes_left: bool
    left_leaves: int


def build_forest(boosters: Sequence[Booster | None]) -> Forest:
    """One booster, or None, for each target."""
    per_target: list[list[Any]] = [booster.dump_model()["tree_info"] if booster else [] for booster in boosters]
    trees = [tree for target in per_target for tree in target]
    leaves = np.zeros((len(trees), MAX_LEAVES))
    splits: list[_Split] = []
    for index, tree in enumerate(trees):
        if tree["num_leaves"] > MAX_LEAVES:
            raise InvalidArgumentError(f"trees: {tree['num_leaves']} leaves in one tree is outside 1 to {MAX_LEAVES}")
        values: list[float] = []
        splits.extend(_walk(tree["tree_structure"], index, values))
        leaves[index, : len(values)] = values

    thresholds = [np.unique([s.threshold for s in splits if s.feature == f]) for f in range(WIDTH)]
    tables = [np.full((len(cuts) + 2, len(trees)), ALL_LEAVES, np.uint16) for cuts in thresholds]
    for split in splits:
        table, right_only = tables[split.feature], np.uint16(ALL_LEAVES ^ split.left_leaves)
        table[np.searchsorted(thresholds[split.feature], split.threshold) + 1 : -1, split.tree] &= right_only
        if not split.missing_goes_left:
            table[-1, split.tree] &= right_only
    return Forest(
        thresholds=np.concatenate(thresholds),
        starts=np.cumsum([0, *map(len, thresholds)]),
        masks=np.concatenate(tables),
        leaves=leaves,
        first_trees=np.cumsum([0, *map(len, per_target)]),
    )


def _walk(node: dict[str, Any], tree: int, values: list[float]) -> Iterator[_Split]:
    """Yields the splits under a node, and appends its leaves to `values`."""
    if "leaf_value" in node:
        values.append(node["leaf_value"])
        return
    if node["decision_type"] != "<=" or node["missing_type"] == "Zero":
        raise InvalidArgumentError("trees: categorical splits and zero_as_missing are not supported")
    first = len(values)
    yield from _walk(node["left_child"], tree, values)
    # A feature that was never missing in training reads a missing value as 0.
    left = node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] >= 0
    yield _Split(tree, node["split_feature"], node["threshold"], left, (1 << len(values)) - (1 << first))
    yield from _walk(node["right_child"], tree, values)


@kernel.inner
def rule_out(forest: Forest, row: Floats, first_feature: int, end_feature: int, alive: Masks) -> None:
    """Clears in `alive`, which covers the first trees, the leaves that these features of the row rule out."""
    for feature in range(first_feature, end_feature):
        first = forest.starts[feature]
        thresholds, value = forest.thresholds[first : forest.starts[feature + 1]], row[feature]
        if len(thresholds) == 0:
            continue
        # Counting compiles to vector instructions, and takes a third of the time of a binary search.
        interval = 0
        for i in range(len(thresholds)):
            interval += thresholds[i] < value
        masks = forest.masks[first + 2 * feature + (len(thresholds) + 1 if np.isnan(value) else interval)]
        for tree in range(len(alive)):
            alive[tree] &= masks[tree]


@kernel.inner
def sum_leaves(forest: Forest, alive: Masks, target: int) -> float:
    leaves = forest.leaves
    first, end = forest.first_trees[target], forest.first_trees[target + 1]
    # Four sums, so that each addition need not wait for the last.
    a = b = c = d = 0.0
    for tree in range(first, end - 3, 4):
        a += _leaf(leaves, alive, tree)
        b += _leaf(leaves, alive, tree + 1)
        c += _leaf(leaves, alive, tree + 2)
        d += _leaf(leaves, alive, tree + 3)
    for tree in range(end - (end - first) % 4, end):
        a += _leaf(leaves, alive, tree)
    return a + b + c + d


@kernel.inner
def _leaf(leaves: Floats, alive: Masks, tree: int) -> float:
    # Unsigned indexes spare numba its check for negative ones.
    at = np.uint64(tree)
    return float(leaves[at, np.uint64(trailing_zeros(alive[at]))])


@kernel
def tree_sums(forest: Forest, rows: Floats) -> Floats:
    """What `Booster.predict` gives for each row and target."""
    out = np.empty((len(rows), len(forest.first_trees) - 1))
    alive = np.empty(len(forest.leaves), np.uint16)
    for i in range(len(rows)):
        alive[:] = ALL_LEAVES
        rule_out(forest, rows[i], 0, WIDTH, alive)
        for target in range(out.shape[1]):
            out[i, target] = sum_leaves(forest, alive, target)
    return out


def check_forest(forest: Forest, boosters: Sequence[Booster | None]) -> None:
    """Refuses a forest that disagrees with LightGBM on rows at, beside and beyond its thresholds, or missing."""
    random = np.random.default_rng(0)
    rows = np.empty((256, WIDTH))
    for feature in range(WIDTH):
        cuts = forest.thresholds[forest.starts[feature] : forest.starts[feature + 1]]
        # LightGBM reads anything within 1e-35 of zero as zero, and no feature is ever that small.
        cuts = cuts[np.abs(cuts) > 1e-30]
        edges = np.concatenate([cuts, np.nextafter(cuts, np.inf), [0.0, -1e9, 1e9]])
        rows[:, feature] = np.where(random.random(len(rows)) < 0.1, np.nan, random.choice(edges, len(rows)))
    ours = tree_sums(forest, rows)
    for target, booster in enumerate(boosters):
        if booster and not np.allclose(ours[:, target], booster.predict(rows, num_threads=1), rtol=0, atol=1e-9):
            raise InvalidArgumentError("trees: the compiled scorer disagrees with LightGBM's own prediction")
