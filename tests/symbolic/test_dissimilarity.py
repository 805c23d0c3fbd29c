import math
import pickle
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import spanwatch as sw
from spanwatch.reference import distances as reference
from spanwatch.symbolic.dissimilarity import COMBINES, SCALES
from tests.symbolic.strategies import awkward_intervals, random_intervals


def midpoints(a_lower, a_upper, b_lower, b_upper):
    return abs((a_lower + a_upper) - (b_lower + b_upper)) / 2


COMPILED = numba.njit(midpoints)
MIDPOINTS = sw.Dissimilarity(COMPILED)


@pytest.mark.parametrize("combine", COMBINES)
@given(awkward_intervals(), st.sampled_from(SCALES))
def test_equals_the_reference(combine, bounds, scale):
    found = sw.interval_distances(*bounds, sw.Dissimilarity(COMPILED, scale, combine))
    expected = reference.custom_distances(*bounds, lambda a, b: midpoints(*a, *b), scale, combine)
    assert_allclose(found, expected, atol=1e-9)


def test_works_without_the_matrix():
    bounds = random_intervals(60)
    bounded = sw.cluster_intervals(*bounds, metric=MIDPOINTS, memory="10kB")
    assert bounded.distances is None
    assert bounded.metric == "midpoints"
    assert_allclose(bounded.linkage, sw.linkage(sw.interval_distances(*bounds, MIDPOINTS)))


@pytest.mark.compiled
def test_a_lambda_travels_to_another_process():
    factor = 3
    metric = sw.Dissimilarity(lambda al, au, bl, bu: factor * abs(al - bl), "none", name="triple")
    code = (
        "import pickle, sys, spanwatch as sw; metric = pickle.load(sys.stdin.buffer);"
        "print(metric.name, sw.interval_distances([0, 2], [1, 3], metric))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(metric), capture_output=True
    )
    assert done.stdout.decode().strip() == "triple [6.]"


def test_pickles():
    again = pickle.loads(pickle.dumps(MIDPOINTS))
    assert repr(again) == "Dissimilarity(midpoints, scale='span', combine='rms')"
    assert sw.interval_distances([0, 3], [1, 4], again).tolist() == [0.75]


def test_a_fault_in_one_pair_of_many_is_found():
    def faulty(a_lower, a_upper, b_lower, b_upper):
        if a_lower * b_lower == 1 * 7:
            return math.nan if a_upper + b_upper == 8 else -1.0
        return abs(a_lower - b_lower)

    metric, points = sw.Dissimilarity(faulty, combine="max"), np.arange(400.0)
    with pytest.raises(sw.InputError, match=r"'faulty' is NaN: phi\(1.0, 1.0, 7.0, 7.0\)"):
        sw.interval_distances(points, points, metric)
    with pytest.raises(
        sw.InputError, match=r"'faulty' is negative: phi\(1.0, 2.0, 7.0, 8.0\) = -1"
    ):
        sw.cluster_intervals(points, points + 1, metric=metric, memory="200kB")


def test_asymmetry_is_shown_by_an_example():
    metric = sw.Dissimilarity(lambda al, au, bl, bu: max(au - bl, 0.0))
    with pytest.raises(sw.InputError, match=r"not symmetric: phi\(0.0, 1.0, 2.0, 3.0\) = 0.0 but"):
        sw.interval_distances([0, 2], [1, 3], metric)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("phi", "message"),
    [
        (lambda al, au, bl, bu: midpoints(al, au, bl, bu), "does not compile.*'midpoints'"),
        (lambda al, au, bl, bu: (al, bl), "must always return a number"),
        (lambda al, au, bl, bu: 1.0 if al < bl else None, "must always return a number"),
        (lambda a, b: 0.0, "function of .a_lower, a_upper"),
        ("hausdorff", "must be a Python function"),
    ],
)
def test_a_function_that_cannot_work_is_refused_at_once(phi, message):
    with pytest.raises(sw.InputError, match=message):
        sw.Dissimilarity(phi)


def test_unknown_options_are_named():
    with pytest.raises(sw.InputError, match=r"combine must be one of .* got 'median'"):
        sw.Dissimilarity(midpoints, combine="median")
