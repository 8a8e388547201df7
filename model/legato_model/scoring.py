"""score = alpha * curves(features) + trees(features), within 1 to 5."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from legato_model.columns import WIDTH, Floats
from legato_model.curves import content_quality, curves, ratings, reader_weights
from legato_model.jit import compiler
from legato_model.trees import Forest, all_leaves, features_used, rule_out, sum_leaves, tree_sums

kernel = compiler(__name__, "legato_model.curves", "legato_model.trees")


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


@kernel
def score_rows(tables: Tables, rows: Floats) -> Floats:
    scores, trees = curves(rows, tables.parameters), tree_sums(tables.forest, rows)
    for i in range(len(rows)):
        for target in range(3):
            scores[i, target] = blend(tables.alpha[target], scores[i, target], trees[i, target])
    return scores


@kernel
def score_row(tables: Tables, row: Floats) -> tuple[float, float, float, bool]:
    """`score_rows` and `outside` for one row, with no arrays to hand back."""
    alpha, forest, p = tables.alpha, tables.forest, tables.parameters
    overall, content, responsiveness = ratings(row, p, content_quality(row, p), reader_weights(row, p))
    alive = all_leaves(forest.masks.shape[1])
    rule_out(forest, row, features_used(forest, np.ones(WIDTH, np.bool_)), alive, alive)
    return (
        blend(alpha[0], overall, sum_leaves(forest, alive, 0)),
        blend(alpha[1], content, sum_leaves(forest, alive, 1)),
        blend(alpha[2], responsiveness, sum_leaves(forest, alive, 2)),
        _is_outside(tables, row),
    )


@kernel
def outside(tables: Tables, rows: Floats) -> NDArray[np.bool_]:
    flags = np.empty(len(rows), np.bool_)
    for i in range(len(rows)):
        flags[i] = _is_outside(tables, rows[i])
    return flags


@kernel.inner
def _is_outside(tables: Tables, row: Floats) -> bool:
    """Whether a column is beyond its bounds. A missing value is within them."""
    beyond = False
    for column in range(WIDTH):
        beyond |= (row[column] < tables.lowest[column]) | (row[column] > tables.highest[column])
    return beyond
