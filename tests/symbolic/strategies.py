"""Tables of intervals for the property tests."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays


@st.composite
def awkward_intervals(draw, most=12):
    """Bounds on a coarse grid: ties, duplicates, points, disjoint intervals, constant variables."""
    shape = draw(st.integers(2, most)), draw(st.integers(1, 4))
    lower = draw(arrays(np.int64, shape, elements=st.integers(-6, 6)))
    widths = draw(arrays(np.int64, shape, elements=st.integers(0, 5)))
    step = draw(st.sampled_from([1.0, 0.1, 250.0]))
    return lower * step, (lower + widths) * step


def random_intervals(objects, variables=3, seed=0):
    """Bounds without ties."""
    rng = np.random.default_rng(seed)
    lower = rng.normal(size=(objects, variables))
    return lower, lower + rng.random(lower.shape)


def chain_like_intervals(objects, seed=0):
    """Shuffled points with ever smaller gaps, of which only one pair is mutually nearest."""
    rng = np.random.default_rng(seed)
    lower = rng.permutation(np.sqrt(np.arange(objects) + rng.random(objects) / objects**2))
    return lower[:, None], lower[:, None] + 1
