import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import spanwatch as sw
from spanwatch.reference import rough as reference
from spanwatch.rough import kmeans_1d

COLUMNS = st.one_of(
    st.lists(st.integers(-3, 3).map(float), min_size=1, max_size=30),
    st.lists(st.floats(-100, 100).map(lambda value: round(value, 4)), min_size=1, max_size=40),
)


def cost(values, k):
    codes = kmeans_1d(values, k).codes(values)
    return sum(reference.squared_deviation(values[codes == code]) for code in set(codes))


def least_cost(values, k):
    """The unpruned dynamic programme, in NumPy so that it reaches a thousand values."""
    ordered = np.sort(values) - np.median(values)
    count, total, squares = (np.append(0, np.cumsum(ordered**power)) for power in (0, 1, 2))
    sizes = count - count[:, None]
    runs = squares - squares[:, None] - (total - total[:, None]) ** 2 / np.maximum(sizes, 1)
    runs[sizes <= 0] = np.inf
    best = runs[0]
    for _ in range(k - 1):
        best = (best[:, None] + runs).min(axis=0)
    return best[-1]


@settings(max_examples=120)
@given(COLUMNS, st.integers(1, 7))
def test_cost_equals_the_reference(values, k):
    clusters = reference.kmeans_1d(values, k)
    assert len(kmeans_1d(values, k).centres[0]) == len(clusters)
    least = sum(map(reference.squared_deviation, clusters))
    assert cost(np.array(values), k) == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize("shape", ["normal", "uniform", "lognormal", "standard_cauchy", "lumps"])
@pytest.mark.parametrize("k", [2, 3, 6, 11])
def test_pruning_keeps_the_global_optimum(shape, k):
    rng = np.random.default_rng(k)
    if shape == "lumps":
        values = (rng.integers(0, 8, 600) ** 1.3 + rng.normal(0, 0.1, 600)).round(2)
    else:
        values = getattr(rng, shape)(size=600)
    assert cost(values, k) == pytest.approx(least_cost(values, k), rel=1e-9)


def test_centres_and_cuts_of_each_column():
    bins = kmeans_1d([[0, 5], [2, 5], [10, 5], [12, 5], [30, 5]], 3)
    assert_allclose(bins.centres[0], [1, 11, 30])
    assert_allclose(bins.cuts[0], [6, 20.5])
    assert json.loads(json.dumps(bins.to_dict()))["cuts"][1] == []
    again = pickle.loads(pickle.dumps(bins))
    assert_array_equal(again.codes([[-99, 0], [7, 5], [99, 9]]), [[0, 0], [1, 0], [2, 0]])


@pytest.mark.parametrize(("unit", "origin"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_bins_do_not_depend_on_units_or_origin(unit, origin):
    values = np.random.default_rng(0).normal(size=200)
    moved = values * unit + origin
    assert_array_equal(kmeans_1d(moved, 5).codes(moved), kmeans_1d(values, 5).codes(values))


@pytest.mark.parametrize("outlier", [-1e7, 1e7])
def test_an_outlier_leaves_the_other_cuts_alone(outlier):
    values = np.random.default_rng(0).normal(0, 1e-3, 200)
    cuts = kmeans_1d(np.append(values, outlier), 5).cuts[0]
    assert_allclose(cuts[abs(cuts) < 1], kmeans_1d(values, 4).cuts[0], atol=1e-12)


def test_neighbouring_floats_fall_on_their_own_sides_of_the_cut():
    values = 1 + np.arange(4) * np.finfo(float).eps
    assert_array_equal(kmeans_1d(values, 4).codes(values), range(4))


@pytest.mark.compiled
def test_workers_and_layout_change_nothing_and_the_input_stays():
    values = np.asfortranarray(np.random.default_rng(0).normal(size=(9000, 4)))
    before = values.copy()
    assert_array_equal(kmeans_1d(values, 6, workers=3).cuts, kmeans_1d(before, 6, workers=1).cuts)
    assert_array_equal(values, before)


@pytest.mark.parametrize(
    ("values", "k", "message"),
    [
        ([[1, 2], [3, np.nan]], 2, r"values\[1, 1\] is missing"),
        ([1, -np.inf], 2, r"values\[1\] is infinite"),
        (np.ma.masked_equal([1, 2], 1), 2, r"values\[0\] is missing"),
        ([1, 2], 0, "got 0"),
        ([1, 2], 1.5, "got 1.5"),
        ([], 2, "empty"),
    ],
)
def test_bad_input_is_named(values, k, message):
    with pytest.raises(sw.InputError, match=message):
        kmeans_1d(values, k)
