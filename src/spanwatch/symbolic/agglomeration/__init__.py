"""The merges of a tree, by the fastest exact way that fits a memory budget.

Merges are rows of (an object of one cluster, an object of the other, height).
"""

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.symbolic.agglomeration.bounded import merge_bounded
from spanwatch.symbolic.agglomeration.matrix import chain_bytes, merge_matrix
from spanwatch.symbolic.agglomeration.plan import Plan
from spanwatch.symbolic.agglomeration.spanning import spanning_tree
from spanwatch.symbolic.pairs import ObjectPairs
from spanwatch_kernels.linkage import SINGLE, WARD
from spanwatch_kernels.trees import raise_to_parts

__all__ = ["Plan", "agglomerate"]


def agglomerate(pairs: ObjectPairs, plan: Plan) -> Floats:
    """All merges, in an order that a stable sort by height turns into the tree's."""
    plan.require_room(pairs.objects)
    if plan.method == SINGLE:
        return spanning_tree(pairs, plan)
    if pairs.stored and chain_bytes(pairs.objects) <= plan.budget:
        merges = merge_matrix(pairs, np.ones(pairs.objects), plan, squares=plan.method == WARD)
    else:
        merges = merge_bounded(pairs, plan)
    raise_to_parts(merges)
    if plan.method == WARD:
        merges[:, 2] **= 0.5
    return merges
