"""Seeded intervals for the speed cases."""

from functools import lru_cache

import numpy as np

import spanwatch as sw

KINDS = ("random", "chain-like", "tied", "duplicate")


def intervals(objects=10_000, variables=10, kind="random"):
    """Lower and upper bounds.

    "random" has Gaussian centres and uniform widths. "chain-like" lies on a line with shrinking
    gaps, so that few pairs are each other's nearest. "tied" has bounds on a grid of three steps.
    "duplicate" repeats 20 objects.
    """
    rng = np.random.default_rng(20)
    centres, radii = rng.normal(size=(objects, variables)), rng.random((objects, variables))
    if kind == "chain-like":
        centres, radii = np.sqrt(np.arange(objects))[:, None] * centres[0], radii[0]
    elif kind == "tied":
        centres, radii = np.sign(centres.round()), radii.round()
    elif kind == "duplicate":
        picks = rng.integers(20, size=objects)
        centres, radii = centres[picks], radii[picks]
    return centres - radii, centres + radii


@lru_cache(maxsize=1)
def distances(objects=10_000, variables=10, kind="random"):
    """The condensed Ichino-Yaguchi matrix of `intervals`."""
    return sw.interval_distances(*intervals(objects, variables, kind))
