"""score = alpha * curves(features) + trees(features), within 1 to 5."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from legato_model.columns import Floats
from legato_model.curves import curves
from legato_model.jit import compiler
from legato_model.trees import Forest, tree_sums

kernel = compiler(__name__, "legato_model.curves", "legato_model.trees")


class Tables(NamedTuple):
    """A model as the kernels take it."""

    parameters: Floats
    alpha: Floats
    forest: Forest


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
def outside(rows: Floats, lowest: Floats, highest: Floats) -> NDArray[np.bool_]:
    """Whether each row has a column beyond its bounds. A missing value is within them."""
    flags = np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        for column in range(len(lowest)):
            flags[i] |= (rows[i, column] < lowest[column]) | (rows[i, column] > highest[column])
    return flags
