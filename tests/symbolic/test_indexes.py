import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import spanwatch as sw
from spanwatch.reference import validity as reference
from spanwatch.symbolic import ranks
from spanwatch.symbolic.distances import interval_pairs
from spanwatch.symbolic.indexes import INDEXES, dispersion, least_memory
from spanwatch.symbolic.pairs import StoredPairs

TIED = st.sampled_from([0.0, -0.0, 1.0, 2.0, 3.0])
SPREAD = st.floats(0, 1000).map(lambda value: round(value, 3))


@st.composite
def problems(draw):
    objects = draw(st.integers(2, 12))
    values = draw(st.sampled_from([TIED, SPREAD]))
    d = draw(arrays(float, objects * (objects - 1) // 2, elements=values, fill=st.nothing()))
    shape = (draw(st.integers(1, 3)), objects)
    loose = draw(arrays(int, shape, elements=st.integers(-2, 2), fill=st.nothing()))
    cuts = cut_tree(linkage(d, "average")).T
    return d, np.array(draw(st.permutations([*loose, *cuts[: draw(st.integers(0, objects))]])))


def tree_cuts(objects, metric="euclidean", decimals=12):
    points = np.random.default_rng(objects).normal(size=(objects, 3)).round(decimals)
    d = pdist(points, metric)
    return points, d, cut_tree(linkage(d, "ward"), range(2, 9)).T


def assert_same(scores, expected, rtol=1e-9):
    assert scores.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(scores[name], values, rtol=rtol, atol=rtol, err_msg=name)


def by_reference(function, d, labels):
    rows = [function(d, partition) for partition in labels]
    return {name: [row[name] for row in rows] for name in rows[0]}


@settings(max_examples=120)
@given(problems())
def test_indexes_equal_the_reference(problem):
    assert_same(sw.validity(*problem), by_reference(reference.validity, *problem))


@given(problems())
def test_dispersion_equals_the_reference(problem):
    assert_same(vars(dispersion(*problem)), by_reference(reference.dispersion, *problem))


@given(problems(), st.sampled_from([2.0**-200, 0.25, 2.0**200]))
def test_indexes_do_not_depend_on_units(problem, unit):
    d, labels = problem
    assert_same(sw.validity(d * unit, labels), sw.validity(d, labels), rtol=0)


def test_euclidean_indexes_equal_scikit_learns():
    points, d, labels = tree_cuts(80)
    expected = {
        "silhouette_by_object": [silhouette_score(points, row) for row in labels],
        "calinski_harabasz": [calinski_harabasz_score(points, row) for row in labels],
    }
    assert_same(sw.validity(d, labels, indexes=expected), expected)


def test_values_too_far_apart_for_one_key_are_ranked_exactly():
    _, d, labels = tree_cuts(14)
    d = 10.0 ** np.interp(d, (d.min(), d.max()), (-320, 100))
    d[:3] = 0
    assert_same(sw.validity(d, labels), by_reference(reference.validity, d, labels))


@pytest.mark.parametrize(("metric", "decimals"), [("euclidean", 12), ("chebyshev", 0)])
@pytest.mark.parametrize("stored", [True, False])
def test_a_budget_far_below_the_matrix_changes_nothing(metric, decimals, stored):
    _, d, labels = tree_cuts(120, metric, decimals)
    pairs = d if stored else StoredPairs(d).take(np.arange(120))
    bounded, free = sw.validity(pairs, labels[:2], memory=d.nbytes / 4), sw.validity(d, labels[:2])
    assert_same(bounded, free, rtol=1e-12)
    assert_array_equal(bounded["gamma"], free["gamma"])


@pytest.mark.parametrize(("cuts", "names"), [(1, INDEXES), (7, ["silhouette"])])
def test_the_least_memory_is_just_enough(cuts, names):
    _, d, labels = tree_cuts(40)
    pairs, labels = StoredPairs(d).take(np.arange(40)), labels[:cuts]
    least = least_memory(40, np.arange(2, 2 + cuts), names)
    assert_same(sw.validity(pairs, labels, names, memory=least), sw.validity(d, labels, names))
    with pytest.raises(sw.InputError, match="allow more memory"):
        sw.validity(pairs, labels, names, memory=least - 2)


@given(problems(), st.integers(11, 30))
def test_tiny_bands_runs_and_slabs_equal_the_reference(problem, capacity):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (("_BAND_PAIRS", 9), ("_RUN_KEYS", 3), ("_MOST_KEYS", capacity)):
            patch.setattr(ranks, name, value)
        assert_same(sw.validity(*problem), by_reference(reference.validity, *problem))


@pytest.mark.compiled
def test_recomputed_pairs_stay_within_a_quarter_of_the_matrix():
    centres = np.random.default_rng(0).normal(size=(1500, 3))
    d = sw.interval_distances(centres, centres + 1)
    labels = sw.cut(sw.linkage(d), range(2, 9))
    pairs, expected = interval_pairs(centres, centres + 1), sw.validity(d, labels)
    tracemalloc.start()
    scores = sw.validity(pairs, labels, memory=d.nbytes / 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < d.nbytes / 4
    assert_same(scores, expected, rtol=1e-12)


@pytest.mark.compiled
def test_workers_change_no_bit():
    d = np.random.default_rng(0).random(1600 * 1599 // 2)
    labels = np.arange(1600) % [[2], [4], [12], [5]]
    assert_same(sw.validity(d, labels, workers=3), sw.validity(d, labels, workers=1), rtol=0)


def test_counts_of_pairs_of_pairs_pass_int64():
    """Slabs as 200,000 objects in two halves would give, if each half were far from the other."""
    within, between = 2 * (100_000 * 99_999 // 2), 100_000**2
    totals = ranks.Ranks(np.array([0, within, within + between]), levels=2)
    totals.add_tied(np.array([0, within]), 1.0)
    totals.add_tied(np.array([between, 0]), 2.0)
    assert within * between > 2**63
    assert_array_equal(totals.gamma(), [1])


@pytest.mark.parametrize(
    "convert",
    [
        lambda d: d.astype(np.float32),
        lambda d: d.astype(">f8"),
        lambda d: d.astype(int),
        lambda d: np.repeat(d, 2)[::2],
        np.ma.masked_array,
        pd.Series,
        pl.Series,
        list,
    ],
)
def test_any_container_of_distances_gives_the_same_answer(convert):
    _, d, labels = tree_cuts(20, "cityblock", 0)
    assert_same(sw.validity(convert(d), labels), sw.validity(d, labels), rtol=0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda labels: 7 - 10**15 * labels,
        lambda labels: labels / 3,
        lambda labels: labels.astype(">u2"),
        lambda labels: np.array(list("hgfedcba"))[labels],
        lambda labels: np.array([0, "a", 2.5, *"bcdef"], object)[labels],
        np.asfortranarray,
        pd.DataFrame,
    ],
)
def test_label_values_do_not_matter(convert):
    _, d, labels = tree_cuts(20)
    assert_same(sw.validity(d, convert(labels)), sw.validity(d, labels))


def test_one_partition_gives_floats_that_pickle_and_serialise():
    scores = sw.validity([0, 4, 6], ["a", "a", "b"])
    assert tuple(scores) == INDEXES
    assert isinstance(scores["gamma"], float)
    plain = json.loads(json.dumps(pickle.loads(pickle.dumps(scores)).to_dict(), allow_nan=False))
    assert (plain["gamma"], plain["silhouette"], plain["calinski_harabasz"]) == (1, 0.5, None)
    expected = {"within": 0, "between": 10, "total": 10, "separation": 5}
    assert dispersion([0, 4, 6], [1, 1, 2]).to_dict() == expected


def test_a_single_cluster_and_equal_distances_rank_as_undefined():
    assert np.isnan(list(sw.validity([1, 2, 3], [0, 0, 0]).values())).all()
    scores = sw.validity(np.full(45, 0.1), np.arange(10) % 3, ["gamma", "c_star", "c_index"])
    assert np.isnan(list(scores.values())).all()


def test_progress_is_reported_and_an_interrupt_stops_the_work():
    _, d, labels = tree_cuts(120)
    heard = []

    def listener(stage, done, total):
        heard.append(stage)
        if stage == "ranking pairs":
            assert 0 < done < total
            raise KeyboardInterrupt

    with sw.on_progress(listener), pytest.raises(KeyboardInterrupt):
        sw.validity(d, labels[0], memory=d.nbytes / 4)
    assert heard[0] == "cluster sums"
    assert heard.count("ranking pairs") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"distances": [1, np.nan, 3]}, "objects 0 and 2, is missing"),
        ({"distances": np.ma.masked_equal([1, 2, 3], 2)}, "objects 0 and 2, is missing"),
        ({"distances": [1, 2, -3]}, "objects 1 and 2, is -3"),
        ({"distances": [np.inf, 2, 3]}, "objects 0 and 1, is inf"),
        ({"distances": np.ones((3, 3))}, "condensed"),
        ({"labels": [0, 1]}, r"shape \(3,\)"),
        ({"labels": [0, np.nan, 1]}, r"labels\[1\] is missing"),
        ({"indexes": ["dunn"]}, "got 'dunn'"),
        ({"memory": 100}, "needs .* of memory"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(sw.InputError, match=message):
        sw.validity(**{"distances": [1, 2, 3], "labels": [0, 0, 1]} | arguments)
