"""Filling in values on a small graph."""

from scipy import sparse
from scipy.sparse.linalg import splu

from ..arrays import Array
from ..geometry.graph import Graph


def interpolate_harmonically(graph: Graph, values: Array, free: Array) -> Array:
    """`values` (n,) or (n, d), with each of the nodes `free` (k,) at the weighted mean of its neighbours."""
    values = values.astype(float)
    if len(free):
        values[free] = 0
        rows = sparse.csr_array(graph.laplacian())[free]
        values[free] = splu(sparse.csc_array(rows[:, free])).solve(-(rows @ values))
    return values
