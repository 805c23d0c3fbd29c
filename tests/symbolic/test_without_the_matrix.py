"""The ways to a tree that hold no matrix, each pushed into its corners by very short lists."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import spanwatch as sw
from spanwatch.symbolic import METHODS
from spanwatch.symbolic.agglomeration import Plan, bounded, boxes, listed, spanning
from spanwatch.symbolic.agglomeration.shortlists import shortlists
from spanwatch.symbolic.computed import VariablePairs
from spanwatch.symbolic.distances import interval_pairs
from spanwatch.symbolic.pairs import pair_count
from spanwatch.symbolic.tree import build_tree
from tests.symbolic.strategies import (
    assert_minimal,
    awkward_intervals,
    chain_like_intervals,
    random_intervals,
)

NORMS = ["ichino-yaguchi", "hausdorff", "wasserstein", "city-block"]


def tree_with(pairs, method, *patches):
    with pytest.MonkeyPatch.context() as patch:
        for each in patches:
            patch.setattr(*each)
        return build_tree(pairs, method, 64 * pairs.objects, 1)


def short(length):
    return (listed, "_SHORTEST", length), (spanning, "_LISTED", length)


def clumps(objects, variables, seed):
    """Far apart, of very different sizes and densities, and with repeated objects."""
    rng = np.random.default_rng(seed)
    clump = rng.geometric(0.25, objects)
    places, spreads = 50 * rng.normal(size=(99, variables)), rng.lognormal(-1, 1.5, (99, 1))
    lower = (places[clump] + spreads[clump] * rng.normal(size=(objects, variables))).round(2)
    return lower, lower + rng.integers(3, size=lower.shape) / 10


def assert_same_single_linkage(tree, distances):
    expected = hierarchy.cophenet(hierarchy.linkage(distances, "single"))
    assert_allclose(hierarchy.cophenet(tree), expected, atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
@given(st.integers(20, 60), st.integers(1, 6), st.integers(1, 4), st.integers(0, 999))
def test_lists_of_any_length_give_scipys_tree(method, objects, length, variables, seed):
    pairs = interval_pairs(*random_intervals(objects, variables, seed), "gowda-diday")
    expected = hierarchy.linkage(pairs.condensed(), method)
    assert_allclose(tree_with(pairs, method, *short(length)), expected)


@pytest.mark.parametrize("method", METHODS)
@given(awkward_intervals(most=24), st.integers(1, 5))
def test_each_merge_is_minimal_with_ties(method, bounds, length):
    pairs = interval_pairs(*bounds)
    assert_minimal(tree_with(pairs, method, *short(length)), pairs.condensed(), method)


@pytest.mark.parametrize("method", METHODS[1:])
def test_the_chain_takes_over_from_passes_that_merge_few(method):
    pairs = interval_pairs(*random_intervals(70))
    tree = tree_with(pairs, method, *short(1), (bounded, "_WORTH_A_PASS", 1))
    assert_allclose(tree, hierarchy.linkage(pairs.condensed(), method))


@pytest.mark.compiled
def test_shortlists_hold_the_nearest_for_any_workers_despite_ties():
    pairs = interval_pairs(*clumps(700, 2, 0))
    square = pairs.tile(range(700), range(700)) + np.diag(np.full(700, np.inf))
    found = []
    for workers in (1, 3):
        others, values = (
            x[:3500].reshape(700, 5) for x in shortlists(pairs, 5, Plan(0, 2e6, workers))
        )
        assert_array_equal(np.sort(values), np.sort(square)[:, :5])
        assert_array_equal(np.take_along_axis(square, others, axis=1), values)
        found.append(np.sort(others))
    assert_array_equal(*found)


@pytest.mark.parametrize("metric", NORMS)
@given(awkward_intervals(most=70), st.integers(1, 4))
def test_the_k_d_tree_spans_awkward_tables(metric, bounds, length):
    pairs = interval_pairs(*bounds, metric)
    patches = (spanning, "_FEWEST_FOR_BOXES", 0), (boxes, "_LISTED", length)
    assert_same_single_linkage(tree_with(pairs, "single", *patches), pairs.condensed())


@pytest.mark.compiled
@pytest.mark.parametrize("metric", [*NORMS, "gowda-diday"])
@pytest.mark.parametrize(("objects", "variables"), [(1025, 1), (1300, 2), (900, 6)])
def test_single_linkage_joins_clumps(metric, objects, variables):
    bounds = clumps(objects, variables, objects)
    found = sw.cluster_intervals(*bounds, "single", "3MB", metric=metric, indexes=())
    assert found.distances is None
    assert_same_single_linkage(found.linkage, sw.interval_distances(*bounds, metric))


@pytest.mark.compiled
def test_the_k_d_tree_is_the_same_for_any_workers_despite_ties(monkeypatch):
    monkeypatch.setattr(boxes, "_QUERIES_PER_BLOCK", 8)
    monkeypatch.setattr(boxes, "_BRANCH_LEVELS", 2)
    pairs = interval_pairs(*clumps(1300, 2, seed=0))
    alone, shared = (build_tree(pairs, "single", 3e6, workers) for workers in (1, 3))
    assert_array_equal(alone, shared)
    assert_same_single_linkage(shared, pairs.condensed())


def test_the_k_d_tree_leaves_overflow_to_be_refused():
    points = np.arange(200.0) * 1e120
    with pytest.raises(sw.InputError, match="exceeds"):
        sw.cluster_intervals(points, points, "single", "100kB", scale="none", indexes=())


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("method", "bounds", "passes"),
    [
        ("ward", random_intervals(6000, 2), 4),
        ("ward", chain_like_intervals(6000), 4),
        ("single", random_intervals(6000, 10), 1.3),
        ("single", random_intervals(6000, 2), 0),
    ],
)
def test_few_passes_over_the_pairs(method, bounds, passes, monkeypatch):
    computed, room = [], VariablePairs._room
    monkeypatch.setattr(
        VariablePairs, "_room", lambda *given: computed.append(given[1]) or room(*given)
    )
    found = sw.cluster_intervals(*bounds, method, "30MB", indexes=())
    assert sum(computed) <= passes * pair_count(6000)
    assert not found.scores
    assert np.isnan(found.dispersion.total).all()


@pytest.mark.parametrize("unit", [1e-60, 1, 1e90])
def test_wards_tree_is_the_same_whether_or_not_squares_are_in_range(unit):
    bounds = [unit * bound for bound in random_intervals(60)]
    found = sw.cluster_intervals(*bounds, "ward", "10kB", scale="none")
    assert_allclose(found.linkage, hierarchy.ward(sw.interval_distances(*bounds, scale="none")))
