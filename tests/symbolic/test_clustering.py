import json
import pickle
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy

import spanwatch as sw
from spanwatch.symbolic import METHODS, METRICS
from spanwatch.symbolic.agglomeration import Plan
from spanwatch.symbolic.agglomeration.clusters import ClusterPairs, Partition
from spanwatch.symbolic.distances import interval_pairs
from spanwatch.symbolic.pairs import StoredPairs, pair_count, row_offset
from spanwatch_kernels import linkage as kernels
from spanwatch_kernels import neighbours, trees
from spanwatch_kernels.jit import kernel
from tests.symbolic.strategies import chain_like_intervals, random_intervals


def test_equals_the_separate_steps():
    bounds = random_intervals(30)
    found = sw.cluster_intervals(*bounds, "average", metric="hausdorff", indexes=None)
    distances = sw.interval_distances(*bounds, "hausdorff")
    assert_array_equal(found.distances, distances)
    assert_array_equal(found.linkage, sw.linkage(distances, "average"))
    assert_array_equal(found.labels, sw.cut(found.linkage, range(2, 9)))
    assert found.scores.to_dict() == sw.validity(distances, found.labels).to_dict()
    json.dumps(pickle.loads(pickle.dumps(found)).to_dict(), allow_nan=False)


def test_few_objects():
    assert sw.cluster_intervals([0, 1, 5], [1, 2, 6]).labels.tolist() == [[0, 0, 1], [0, 1, 2]]
    with pytest.raises(sw.InputError, match="at least 2 objects; got 1"):
        sw.cluster_intervals([0], [1])


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=12)
@given(st.integers(40, 70), st.integers(64, 250), st.sampled_from(METRICS), st.integers(0, 999))
def test_a_small_budget_changes_nothing(method, objects, bytes_per_object, metric, seed):
    bounds, options = random_intervals(objects, 2, seed), {"metric": metric, "indexes": None}
    bounded = sw.cluster_intervals(*bounds, method, objects * bytes_per_object, **options)
    held = sw.cluster_intervals(*bounds, method, **options)
    assert bounded.distances is None
    assert_allclose(bounded.linkage, held.linkage)
    assert_array_equal(bounded.labels, held.labels)
    for name, values in held.scores.items():
        assert_allclose(bounded.scores[name], values, atol=1e-9)


@pytest.mark.compiled
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "bounds",
    [random_intervals(2000), random_intervals(1000, 60), chain_like_intervals(1000)],
    ids=["few variables", "many variables", "chain-like"],
)
def test_keeps_within_its_budget_and_equals_scipy(method, bounds):
    budget = 4_000_000 + 3 * bounds[0].nbytes
    sw.cluster_intervals(*bounds, method, budget)  # Compiles.
    tracemalloc.start()
    found = sw.cluster_intervals(*bounds, method, budget, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.distances is None
    assert peak < budget
    assert_allclose(found.linkage, hierarchy.linkage(sw.interval_distances(*bounds), method))


@pytest.mark.compiled
@pytest.mark.parametrize("method", METHODS)
def test_ties_under_a_budget_give_one_tree_for_any_workers(method):
    points = np.random.default_rng(0).integers(5, size=(1500, 3))
    one, three = (sw.cluster_intervals(points, points, method, "4MB", workers=n) for n in (1, 3))
    assert (one.linkage[:, 2] < 1e-7).sum() == 1500 - 125
    assert_array_equal(one.linkage, three.linkage)


def test_a_budget_that_cannot_work_is_refused_with_the_size():
    with pytest.raises(sw.InputError, match=r"100,000 objects needs \d+ MB .* may use 10 MB"):
        sw.cluster_intervals(*random_intervals(100_000), memory="10MB")


def test_goes_without_the_matrix_when_the_machine_is_short(monkeypatch):
    monkeypatch.setattr("spanwatch.core.memory.ALWAYS_AVAILABLE", 0)
    monkeypatch.setattr("spanwatch.core.memory.available_memory", lambda: 20_000)
    assert sw.cluster_intervals(*random_intervals(80)).distances is None


def test_reports_progress_and_stops_on_interrupt():
    bounds, merged, threads = random_intervals(80), [], threading.active_count()
    with sw.on_progress(lambda stage, *counts: stage == "tree" and merged.append(counts)):
        sw.cluster_intervals(*bounds, memory="20kB")
    assert len(merged) > 2
    assert merged == sorted(merged)
    assert merged[-1] == (79, 79)

    def interrupt(*_):
        raise KeyboardInterrupt

    with sw.on_progress(interrupt), pytest.raises(KeyboardInterrupt):
        sw.cluster_intervals(*bounds, memory="20kB", workers=2)
    assert threading.active_count() == threads


@pytest.mark.compiled
def test_clusters_and_trees_past_65536_objects():
    objects = 100_000
    points = np.arange(objects, dtype=float)
    pairs = interval_pairs(points, points, scale="none")
    partition = Partition.singletons(objects).after(np.array([[99_998, 99_999, 1.0]]))
    clusters = ClusterPairs(pairs, partition, Plan(kernels.WARD, 1e8, 1))
    assert clusters.rows(range(99_996, 99_998)).tolist() == [1, 4, 1]
    assert clusters.tile(range(1), range(99_998, 99_999))[0, 0] == pytest.approx(4 / 3 * 1.5**2)

    ranks, keys = np.full((2, 1, 1), neighbours.NEVER)
    last_row = pairs.rows(range(99_998, 99_999))
    neighbours.offer_groups(last_row, 99_998, np.zeros(objects, np.int64), ranks, keys)
    assert divmod(keys.item(), objects) == (99_998, 99_999)

    tree = trees.number_merges(np.column_stack([points[:-1], points[1:], points[1:]]))
    assert sw.cut(tree, 3)[-4:].tolist() == [0, 0, 1, 2]


@pytest.mark.compiled
def test_places_in_a_stored_matrix_past_two_to_the_32(tmp_path):
    objects, row = 100_000, 99_990
    sparse = np.memmap(tmp_path / "matrix", np.float32, "w+", shape=pair_count(objects))
    sparse[row_offset(objects, row) + 4] = 7  # d(row, row + 5)
    pairs = StoredPairs(np.asarray(sparse))
    assert pairs.tile(range(row + 5, row + 6), range(row, row + 2)).tolist() == [[7, 0]]
    read = np.zeros(objects)
    kernel(cache=False)(kernels._read_row)((pairs.matrix, True), row + 5, np.array([row]), read)
    assert read[row] == read.sum() == 49
