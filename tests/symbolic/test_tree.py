import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import spanwatch as sw
from spanwatch.reference import linkage as reference
from spanwatch.symbolic import METHODS
from spanwatch.symbolic.agglomeration import matrix
from spanwatch.symbolic.pairs import pair_count
from spanwatch_kernels.linkage import FEW
from tests.symbolic.strategies import (
    assert_minimal,
    awkward_intervals,
    chain_like_intervals,
    random_intervals,
)

each_method = pytest.mark.parametrize("method", METHODS)


def every_way(distances, method):
    """The trees in one call, by the chain, by rounds (or passes), and under the least budget."""
    objects = (1 + int(np.sqrt(8 * len(distances) + 1))) // 2
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("spanwatch.symbolic.tree.FEW", 0)
        by_chain = sw.linkage(distances, method)
        patch.setattr(matrix, "_FEWEST_FOR_A_ROUND", 3)
        by_rounds = sw.linkage(distances, method)
    bounded = sw.linkage(distances, method, memory=64 * objects)
    return sw.linkage(distances, method), by_chain, by_rounds, bounded


@each_method
@given(st.integers(2, 24), st.integers(0, 1000))
def test_equals_the_reference_without_ties(method, objects, seed):
    distances = np.random.default_rng(seed).random(pair_count(objects))
    for tree in every_way(distances, method):
        assert_allclose(tree, reference.linkage(distances, method))


@each_method
@given(awkward_intervals(most=20))
def test_each_merge_is_minimal_with_ties(method, bounds):
    distances = sw.interval_distances(*bounds)
    for tree in every_way(distances, method):
        assert_minimal(tree, distances, method)


@each_method
@pytest.mark.compiled
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_equals_scipy_and_leaves_its_input(method, dtype, monkeypatch):
    monkeypatch.setattr(matrix, "_FEWEST_FOR_A_ROUND", 500)
    distances = sw.interval_distances(*random_intervals(1600, seed=3), dtype=dtype)
    before = distances.copy()
    tree, expected = sw.linkage(distances, method), hierarchy.linkage(distances, method)
    assert_array_equal(distances, before)
    assert_allclose(hierarchy.cophenet(tree), hierarchy.cophenet(expected))
    if dtype == "float64":  # Rounding to float32 makes ties.
        assert_allclose(tree, expected)


@each_method
@pytest.mark.compiled
def test_chain_like_data_equals_scipy(method):
    distances = sw.interval_distances(*chain_like_intervals(400))
    for tree in every_way(distances, method):
        assert_allclose(tree, hierarchy.linkage(distances, method))


@each_method
@pytest.mark.compiled
def test_ties_give_one_tree_for_any_workers(method, monkeypatch):
    monkeypatch.setattr(matrix, "_FEWEST_FOR_A_ROUND", 500)
    points = np.random.default_rng(0).integers(7, size=(2200, 4))
    distances = sw.interval_distances(points, points)
    tree = sw.linkage(distances, method, workers=1)
    assert hierarchy.is_valid_linkage(tree)
    assert_array_equal(tree, sw.linkage(distances, method, workers=3))


@pytest.mark.compiled
def test_single_linkage_of_many_groups_with_ties():
    points = np.random.default_rng(1).integers(60, size=(1500, 2))
    distances = sw.interval_distances(points, points)
    found, expected = sw.linkage(distances, "single"), hierarchy.linkage(distances, "single")
    assert_array_equal(hierarchy.cophenet(found), hierarchy.cophenet(expected))


@each_method
@pytest.mark.compiled
@pytest.mark.parametrize("objects", [FEW - 1, FEW, FEW + 1])
def test_equals_scipy_on_both_sides_of_the_limit_of_one_call(method, objects):
    for bounds in (random_intervals(objects, seed=4), chain_like_intervals(objects)):
        distances = sw.interval_distances(*bounds)
        assert_allclose(sw.linkage(distances, method), hierarchy.linkage(distances, method))


def test_every_kind_of_array_gives_the_same_tree():
    distances = np.array([4, 1, 7, 3, 9, 0])
    forms = [np.ndarray.tolist, np.float32, np.ma.masked_array, lambda x: x.astype(">f8")]
    forms += [lambda x: x.repeat(2)[::2], lambda x: np.where(x == 0, -0.0, x)]
    for form in forms:
        for tree in every_way(form(distances), "ward"):
            assert_allclose(tree, reference.linkage(distances))


@pytest.mark.parametrize(
    ("distances", "options", "message"),
    [
        ([1, 2, np.nan], {}, r"distances\[2\], between objects 1 and 2, is missing"),
        (np.ma.masked_equal([1, 2, 3], 2), {}, "objects 0 and 2, is missing"),
        ([1, 1, 1, -2, 1, 1], {}, "objects 1 and 2, is -2.0"),
        ([np.inf], {}, "objects 0 and 1, is inf"),
        ([1e200], {}, "at most 1e\\+100"),
        ([1, 2], {}, "2 values"),
        ([], {}, "empty"),
        (np.zeros((3, 3)), {}, "squareform"),
        ([1], {"method": "centroid"}, "got 'centroid'"),
        ([1, 2, 3], {"memory": 10}, "needs 192 bytes"),
    ],
)
def test_bad_distances_are_named(distances, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.linkage(distances, **options)


@given(awkward_intervals())
def test_cuts_equal_the_reference_and_have_exactly_k_clusters(bounds):
    tree = sw.linkage(sw.interval_distances(*bounds))
    counts = range(1, len(tree) + 2)
    for count, labels in zip(counts, sw.cut(tree, counts), strict=True):
        assert labels.tolist() == reference.cut(tree, count) == sw.cut(tree, count).tolist()
        assert len(set(labels)) == count


@pytest.mark.parametrize(
    ("tree", "clusters", "message"),
    [
        ([[0, 1, 1, 2]], 3, "2 objects form 1 to 2 clusters; got 3"),
        ([[0, 1, 1, 2]], [1, 0], "got 0"),
        ([[0, 1, 1, 2]], 1.5, "whole number"),
        ([[0, 2, 1, 2]], 1, r"tree\[0\] merges cluster 2"),
        ([[0, 1, 1, 2], [1, 3, 2, 3]], 1, "cluster 1 more than once"),
        ([[0, 1, 1]], 1, "4 columns"),
    ],
)
def test_bad_cuts_are_named(tree, clusters, message):
    with pytest.raises(sw.InputError, match=message):
        sw.cut(tree, clusters)
