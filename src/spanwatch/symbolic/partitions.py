"""Labels, arranged in chains of nested partitions that can share one pass over the pairs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from spanwatch.core.arrays import Integers


@dataclass(frozen=True, eq=False)
class Chain:
    """Partitions from coarse to fine, each a refinement of the one before.

    The clusters of the finest are the atoms; each coarser cluster is a run of atoms.
    """

    rows: Integers  # Each partition's row in the labels.
    clusters: Integers  # How many clusters each has.
    atom_of: Integers
    joins: Integers  # How many partitions keep each atom with the next.

    @property
    def nesting(self) -> tuple[Integers, Integers, int]:
        """What a kernel needs to tell how many partitions keep a pair together."""
        return self.atom_of, self.joins, len(self.rows)


def chains(labels: Integers) -> Iterator[Chain]:
    """Split (partitions, objects) labels into chains. The cuts of one tree make one."""
    ordered = np.sort(labels)
    clusters = 1 + (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
    waiting = clusters.argsort(kind="stable")
    while len(waiting):
        chain = _longest_chain(labels[waiting], waiting, clusters[waiting])
        yield chain
        waiting = waiting[len(chain.rows) :]


def _longest_chain(labels: Integers, rows: Integers, clusters: Integers) -> Chain:
    """The leading partitions, for as long as each refines the one before."""
    members = np.lexsort(labels[::-1])
    ordered = labels[:, members]
    apart = np.logical_or.accumulate(ordered[:, 1:] != ordered[:, :-1])
    # A partition refines those before it when, together, they make no more clusters than it does.
    nested = apart.sum(axis=1) == clusters - 1
    if not nested.all():
        depth = nested.argmin()
        return _longest_chain(labels[:depth], rows[:depth], clusters[:depth])
    atom_of = np.zeros_like(members)
    atom_of[members[1:]] = apart[-1].cumsum()
    return Chain(rows, clusters, atom_of, len(rows) - apart[:, apart[-1]].sum(axis=0))
