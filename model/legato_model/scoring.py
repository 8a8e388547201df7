"""score = alpha * curves(features) + trees(features), within 1 to 5."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from legato_model.columns import WIDTH, Floats
from legato_model.curves import content_quality, curves, ratings, reader_weights
from legato_model.jit import compiler, entry_point
from legato_model.trees import Forest, Masks, rule_out, sum_leaves, tree_sums

kernel = compiler(__name__, "legato_model.curves", "legato_model.trees")
_tree_sums = entry_point(tree_sums)


class Tables(NamedTuple):
    """A model as the kernels take it."""

    parameters: Floats
    alpha: Floats
    forest: Forest
    # Each column's bounds in the ratings that the model knows.
    lowest: Floats
    highest: Floats


@kernel.inner
def blend(alpha: float, curve: float, trees: float) -> float:
    return min(max(alpha * curve + trees, 1.0), 5.0)


def score_rows(tables: Tables, rows: Floats) -> Floats:
    """Not itself a kernel, since numba would compile all three of these again into it."""
    return _blend_each(tables.alpha, curves(rows, tables.parameters), _tree_sums(tables.forest, rows))


@kernel
def _blend_each(alpha: Floats, scores: Floats, trees: Floats) -> Floats:
    for i in range(len(scores)):
        for target in range(3):
            scores[i, target] = blend(alpha[target], scores[i, target], trees[i, target])
    return scores


@kernel.in_place
def score_row(tables: Tables, row: Floats, alive: Masks) -> tuple[float, float, float, bool]:
    """`score_rows` and `outside` for one row, with no arrays to make. `alive` is scratch space."""
    alpha, forest, p = tables.alpha, tables.forest, tables.parameters
    overall, content, responsiveness = ratings(row, p, content_quality(row, p), reader_weights(row, p))
    rule_out(forest, row, forest.features, forest.masks[0], alive)
    return (
        blend(alpha[0], overall, sum_leaves(forest, alive, 0)),
        blend(alpha[1], content, sum_leaves(forest, alive, 1)),
        blend(alpha[2], responsiveness, sum_leaves(forest, alive, 2)),
        _is_outside(row, tables.lowest, tables.highest),
    )


@kernel
def outside(rows: Floats, lowest: Floats, highest: Floats) -> NDArray[np.bool_]:
    flags = np.empty(len(rows), np.bool_)
    for i in range(len(rows)):
        flags[i] = _is_outside(rows[i], lowest, highest)
    return flags


@kernel.inner
def _is_outside(row: Floats, lowest: Floats, highest: Floats) -> bool:
    """Whether a column is beyond its bounds. A missing value is within them."""
    beyond = False
    for column in range(WIDTH):
        beyond |= (row[column] < lowest[column]) | (row[column] > highest[column])
    return beyond
