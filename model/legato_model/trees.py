"""Serves LightGBM's trees from bit-vector tables (QuickScorer; Lucchese et al. 2015).

Leaves are numbered left to right. For each feature and each interval between its thresholds there is one mask per
tree, of the leaves that such a value does not rule out. ANDing a row's masks leaves the exit leaf as the lowest bit.
Four trees' masks share a 64-bit word.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from legato.errors import InvalidArgumentError
from legato_model.boosters import Booster
from legato_model.columns import WIDTH, Floats
from legato_model.jit import compiler

kernel = compiler(__name__, "legato_model.columns")

MAX_LEAVES = 16
_TREES_PER_WORD = 4
_WORDS_PER_CACHE_LINE = 8
# So many thresholds are compared with a value at once, which is faster than a binary search.
_THRESHOLD_GROUP = 64
# So many rows take their turns at one target's leaves, which then stay in the nearest cache.
_BLOCK_ROWS = 64
_EMPTY_TREE = {"num_leaves": 1, "tree_structure": {"leaf_value": 0.0}}
Masks = NDArray[np.uint64]
Indexes = NDArray[np.int64]


class Forest(NamedTuple):
    """The trees of all targets, side by side."""

    # A row for each feature, padded with infinity to whole groups.
    thresholds: Floats
    # Feature f's rows of masks are masks[starts[f] : starts[f + 1]]: one per interval, and a last for a missing value.
    # The lowest interval rules nothing out, so masks[0] is all leaves.
    starts: Indexes
    masks: Masks
    # MAX_LEAVES values for each tree.
    leaves: Floats
    # Target t's trees are those in the words from first_words[t] to first_words[t + 1].
    first_words: Indexes
    # Those that some tree splits on, in order.
    features: Indexes


class _Split(NamedTuple):
    tree: int
    feature: int
    threshold: float
    missing_goes_left: bool
    left_leaves: int


def build_forest(boosters: Sequence[Booster | None]) -> Forest:
    """One booster, or None, for each target."""
    per_target: list[list[Any]] = [booster.dump_model()["tree_info"] if booster else [] for booster in boosters]
    per_target = [target + [_EMPTY_TREE] * (-len(target) % _TREES_PER_WORD) for target in per_target]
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
    tables = [~np.zeros((len(cuts) + 2, len(trees) // _TREES_PER_WORD), np.uint64) for cuts in thresholds]
    for split in splits:
        word, place = divmod(split.tree, _TREES_PER_WORD)
        table, right_only = tables[split.feature], ~np.uint64(split.left_leaves << place * MAX_LEAVES)
        table[np.searchsorted(thresholds[split.feature], split.threshold) + 1 : -1, word] &= right_only
        if not split.missing_goes_left:
            table[-1, word] &= right_only
    most = max(map(len, thresholds))
    width = most + -most % _THRESHOLD_GROUP
    return Forest(
        thresholds=np.array([np.append(cuts, [np.inf] * (width - len(cuts))) for cuts in thresholds]),
        starts=np.cumsum([0, *map(len, tables)]),
        masks=_aligned(np.concatenate(tables)),
        leaves=leaves.ravel(),
        first_words=np.cumsum([0, *map(len, per_target)]) // _TREES_PER_WORD,
        features=np.flatnonzero([len(cuts) for cuts in thresholds]),
    )


def _aligned(masks: Masks) -> Masks:
    """The same, padded so that each row starts a cache line. Vector loads that straddle two are slower."""
    rows, words = masks.shape
    padded = words + -words % _WORDS_PER_CACHE_LINE
    room = np.zeros(rows * padded + _WORDS_PER_CACHE_LINE, np.uint64)
    first = -room.ctypes.data // room.itemsize % _WORDS_PER_CACHE_LINE
    aligned = room[first : first + rows * padded].reshape(rows, padded)
    aligned[:, :words] = masks
    return aligned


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
def rule_out(forest: Forest, row: Floats, features: Indexes, possible: Masks, alive: Masks) -> None:
    """Sets `alive` to the `possible` leaves that these features of the row do not rule out. Both may end early."""
    for word in range(len(alive)):
        alive[word] = possible[word]
    # Five rows of masks to a pass over `alive`. Applying one again changes nothing.
    masks, waiting = forest.masks, 0
    a = b = c = d = e = np.uint64(0)
    for i in range(len(features)):
        # Unsigned indexes spare numba its check for negative ones.
        feature = np.uint64(features[i])
        interval = _interval(forest, feature, row[feature])
        if interval > 0:
            a, b, c, d, e = np.uint64(forest.starts[feature] + interval), a, b, c, d
            waiting += 1
        if waiting == 5 or (waiting and i == len(features) - 1):
            waiting = 0
            for word in range(len(alive)):
                alive[word] &= masks[a, word] & masks[b, word] & masks[c, word] & masks[d, word] & masks[e, word]


@kernel.inner
def _interval(forest: Forest, feature: np.uint64, value: float) -> int:
    """Which of the feature's rows of masks is for this value."""
    if np.isnan(value):
        return int(forest.starts[feature + np.uint64(1)] - forest.starts[feature] - 1)
    below = 0
    for group in range(forest.thresholds.shape[1] // _THRESHOLD_GROUP):
        for i in range(_THRESHOLD_GROUP):
            below += forest.thresholds[feature, np.uint64(group * _THRESHOLD_GROUP + i)] < value
    return below


@kernel.inner
def sum_leaves(forest: Forest, alive: Masks, target: int) -> float:
    total = 0.0
    for word in range(forest.first_words[target], forest.first_words[target + 1]):
        total += (_leaf(forest, alive, word, 0) + _leaf(forest, alive, word, 1)) + (
            _leaf(forest, alive, word, 2) + _leaf(forest, alive, word, 3)
        )
    return total


@kernel.inner
def _leaf(forest: Forest, alive: Masks, word: int, tree: int) -> float:
    exit_leaf = trailing_zeros(alive[np.uint64(word)] >> np.uint64(tree * MAX_LEAVES))
    return float(forest.leaves[np.uint64((word * _TREES_PER_WORD + tree) * MAX_LEAVES) + np.uint64(exit_leaf)])


@kernel
def tree_sums(forest: Forest, rows: Floats) -> Floats:
    """What `Booster.predict` gives for each row and target."""
    out = np.empty((len(rows), len(forest.first_words) - 1))
    if len(rows) == 0:
        return out
    # What all rows share, such as their reader, is ruled out once.
    features, shared = np.empty(len(forest.features), np.int64), 0
    for i in range(len(features)):
        features[i] = forest.features[i]
        if not _varies(rows, features[i]):
            features[shared], features[i] = features[i], features[shared]
            shared += 1
    possible, varying = np.empty(forest.masks.shape[1], np.uint64), features[shared:]
    rule_out(forest, rows[0], features[:shared], forest.masks[0], possible)
    alive = np.empty((min(len(rows), _BLOCK_ROWS), len(possible)), np.uint64)
    for first in range(0, len(rows), _BLOCK_ROWS):
        count = min(len(rows) - first, _BLOCK_ROWS)
        for i in range(count):
            rule_out(forest, rows[first + i], varying, possible, alive[i])
        for target in range(out.shape[1]):
            for i in range(count):
                out[first + i, target] = sum_leaves(forest, alive[i], target)
    return out


@kernel.inner
def _varies(rows: Floats, feature: int) -> bool:
    first = rows[0, feature]
    for i in range(1, len(rows)):
        if rows[i, feature] != first and not (np.isnan(first) and np.isnan(rows[i, feature])):
            return True
    return False


def check_forest(forest: Forest, boosters: Sequence[Booster | None]) -> None:
    """Refuses a forest that disagrees with LightGBM on rows at, beside and beyond its thresholds, or missing."""
    random = np.random.default_rng(0)
    rows = np.empty((256, WIDTH))
    for feature in range(WIDTH):
        cuts = forest.thresholds[feature]
        # LightGBM reads anything within 1e-35 of zero as zero, and reports infinity as 1e300. No feature comes near.
        cuts = cuts[(np.abs(cuts) > 1e-30) & (np.abs(cuts) < 1e299)]
        edges = np.concatenate([cuts, np.nextafter(cuts, np.inf), [0.0, -1e9, 1e9]])
        rows[:, feature] = np.where(random.random(len(rows)) < 0.1, np.nan, random.choice(edges, len(rows)))
    ours = tree_sums(forest, rows)
    for target, booster in enumerate(boosters):
        theirs = booster.predict(rows[:, : booster.num_feature()], num_threads=1) if booster else 0.0
        if not np.allclose(ours[:, target], theirs, rtol=0, atol=1e-9):
            raise InvalidArgumentError("trees: the compiled scorer disagrees with LightGBM's own prediction")
