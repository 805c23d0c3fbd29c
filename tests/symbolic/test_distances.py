import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform

import spanwatch as sw
from spanwatch.reference import distances as reference
from spanwatch.symbolic import METRICS, prototypes
from spanwatch.symbolic.dissimilarity import SCALES
from spanwatch.symbolic.distances import interval_pairs
from spanwatch.symbolic.pairs import StoredPairs, pair_count, row_blocks, row_offset
from tests.symbolic.strategies import awkward_intervals, random_intervals


@pytest.mark.parametrize("metric", METRICS)
@given(awkward_intervals(), st.sampled_from([None, *SCALES]), st.sampled_from([0, 0.2, 0.5]))
def test_equals_the_reference(metric, bounds, scale, gamma):
    options = {} if metric in ("gowda-diday", "mahalanobis") else {"scale": scale}
    options |= {"gamma": gamma} if metric == "ichino-yaguchi" else {}
    found = sw.interval_distances(*bounds, metric, **options)
    assert_allclose(found, reference.interval_distances(*bounds, metric, **options), atol=1e-9)
    assert (found >= 0).all()


@pytest.mark.parametrize("metric", METRICS)
@given(awkward_intervals(), st.sampled_from([2.0**-1000, 0.125, 2.0**900]))
def test_is_symmetric_and_ignores_units(metric, bounds, unit):
    lower, upper = bounds
    square = squareform(sw.interval_distances(lower, upper, metric))
    turned = squareform(sw.interval_distances(lower[::-1], upper[::-1], metric))
    assert_allclose(turned[::-1, ::-1], square, atol=1e-12)
    units = np.append(unit, np.ones(lower.shape[1] - 1))
    rescaled = sw.interval_distances(lower * units, upper * units, metric)
    assert_allclose(squareform(rescaled), square, atol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_float32_keeps_its_precision_far_from_the_origin(metric):
    lower, upper = (bound + 1e9 for bound in random_intervals(40))
    single = sw.interval_distances(lower, upper, metric, "float32")
    assert single.dtype == np.float32
    assert_allclose(single, sw.interval_distances(lower, upper, metric), rtol=1e-5)


@pytest.mark.compiled
def test_many_tiles_and_any_number_of_workers():
    lower, upper = random_intervals(1300)
    found = sw.interval_distances(lower, upper, "hausdorff", workers=1)
    assert_array_equal(found, sw.interval_distances(lower, upper, "hausdorff", workers=3))
    phi = np.maximum(abs(lower[:, None] - lower), abs(upper[:, None] - upper))
    expected = np.sqrt((phi**2 / (phi**2).mean(axis=(0, 1)) * 2).sum(axis=2))
    assert_allclose(squareform(found), expected)


def test_mahalanobis_is_scipys_on_centres_and_radii():
    lower, upper = random_intervals(30)
    expected = pdist(np.hstack([upper + lower, upper - lower]) / 2, "mahalanobis")
    assert_allclose(sw.interval_distances(lower, upper, "mahalanobis"), expected)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_mahalanobis_does_not_inflate_the_rounding_of_equal_widths(offset):
    lower = random_intervals(30)[0] + offset
    found = sw.interval_distances(lower, lower + 0.1, "mahalanobis")
    assert_allclose(found, pdist(lower - offset, "mahalanobis"), rtol=1e-5)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("metric", METRICS)
@given(awkward_intervals(), st.data())
def test_others_are_measured_on_the_first_sets_scales(metric, dtype, bounds, data):
    lower, upper = bounds
    picks = data.draw(st.lists(st.integers(0, len(lower) - 1), min_size=1, max_size=5))
    far = np.full((1, lower.shape[1]), 1e4)
    other = np.vstack([lower[picks], -far]), np.vstack([upper[picks], far])
    found = sw.interval_distances(lower, upper, metric, dtype, other=other)
    assert (found.shape, found.dtype) == ((len(lower), len(picks) + 1), dtype)
    square = squareform(sw.interval_distances(lower, upper, metric))
    assert_allclose(found[:, :-1], square[:, picks], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"metric": "city-block"}, [4, 2]),  # A span of 0 makes its term 0,
        ({"metric": "city-block", "scale": "none"}, [8 + 4, 4 + 4]),  # but here none divides.
        ({"metric": "gowda-diday"}, [2, 1]),
        ({"metric": "hausdorff"}, [4, 2]),
        ({"metric": "mahalanobis"}, [4 / 2**0.5, 2 / 2**0.5]),
    ],
)
def test_another_object_may_differ_in_a_variable_that_was_constant(options, expected):
    points, new = [[0, 5], [2, 5]], [[4, 7]]
    found = sw.interval_distances(points, points, other=(new, new), **options)
    assert_allclose(found[:, 0], expected)


@pytest.mark.compiled
def test_many_others_and_any_number_of_workers():
    bounds, other = random_intervals(900), random_intervals(1500, seed=1)
    found = sw.interval_distances(*bounds, "city-block", workers=3, scale="none", other=other)
    assert_allclose(found, cdist(np.hstack(bounds), np.hstack(other), "cityblock"))


def test_every_kind_of_array_gives_the_same_answer():
    lower = np.arange(12).reshape(4, 3) ** 2
    expected = sw.interval_distances(lower * 1.0, lower + 3.0)
    forms = [np.asfortranarray, np.ma.masked_array, np.float32, pd.DataFrame, pl.DataFrame]
    forms += [np.ndarray.tolist, lambda x: x.astype(">f8"), lambda x: x.repeat(2, axis=0)[::2]]
    for form in forms:
        assert_array_equal(sw.interval_distances(form(lower), form(lower + 3)), expected)


def test_one_object_and_one_variable():
    assert sw.interval_distances([[0, 1]], [[1, 2]], "hausdorff").shape == (0,)
    assert sw.interval_distances([0, 3], [1, 4]).tolist() == [0.75]


@pytest.mark.parametrize(
    ("lower", "upper", "options", "message"),
    [
        ([[0], [3]], [[1], [2]], {}, r"lower\[1, 0\] = 3.0 is above upper\[1, 0\] = 2.0"),
        ([[0], [np.nan]], [[1], [2]], {}, r"lower\[1, 0\] is missing"),
        ([[0], [1]], np.ma.masked_equal([[1], [2]], 2), {}, r"upper\[1, 0\] is missing"),
        ([[0], [1]], [[np.inf], [2]], {}, r"upper\[0, 0\] is infinite"),
        ([[0], [1]], [[1, 1], [2, 2]], {}, "shape"),
        ([], [], {}, "empty"),
        ([0, 1], [1, 1e308], {}, "within"),
        ([0, 1], [1, 1e120], {"scale": "none"}, "larger units"),
        ([0, 1], [1, 2], {"metric": "euclid"}, "got 'euclid'"),
        ([0, 1], [1, 2], {"metric": max}, "wrap it"),
        ([0, 1], [1, 2], {"gamma": 0.6}, "got 0.6"),
        ([0, 1], [1, 2], {"metric": "hausdorff", "gamma": 0.1}, "gamma belongs"),
        ([0, 1], [1, 2], {"metric": "gowda-diday", "scale": "span"}, "no scale"),
        ([0, 1], [1, 2], {"dtype": "int32"}, "got 'int32'"),
        ([0, 1], [1, 2], {"dtype": "flaot"}, "got 'flaot'"),
        ([0, 1], [1, 2], {"metric": "mahalanobis", "scale": "span"}, "no scale"),
        ([0, 1], [1, 2], {"other": np.ones((2, 1))}, "must be a pair"),
        ([0, 1], [1, 2], {"other": ([[0, 1]], [[1, 2]])}, r"shape \(others, 1\); got \(1, 2\)"),
        ([0, 1], [1, 2], {"other": ([3], [2])}, r"other: lower\[0\] = 3.0 is above"),
        ([0, 1], [1, 2], {"other": ([0], [1e120])}, "exceeds"),
        ([0, 1], [1, 2], {"workers": 0}, "workers"),
    ],
)
def test_bad_input_is_named(lower, upper, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.interval_distances(lower, upper, **options)


def test_a_matrix_too_large_is_refused_with_its_size_and_the_way_out():
    with pytest.raises(sw.InputError, match=r"2,000,000 objects needs 16 TB.*cluster_intervals"):
        sw.interval_distances(np.arange(2_000_000), np.arange(2_000_000))


@given(st.integers(1, 60), st.integers(1, 400))
def test_row_blocks_cover_the_matrix_within_their_size(objects, size):
    blocks = row_blocks(objects, size)
    assert [row for block in blocks for row in block] == list(range(objects - 1))
    for block in blocks:
        pairs = row_offset(objects, block.stop) - row_offset(objects, block.start)
        assert pairs <= size or len(block) == 1


def test_stored_and_recomputed_pairs_hand_out_the_same_pieces():
    bounds = random_intervals(140, 1)
    condensed = sw.interval_distances(*bounds)
    order = np.random.default_rng(0).permutation(140)[:135]
    square = squareform(condensed)[np.ix_(order, order)]
    for pairs in (StoredPairs(condensed).take(order), interval_pairs(*bounds).take(order)):
        assert_allclose(pairs.tile(range(3, 9), range(1, 134)), square[3:9, 1:134])
        assert_allclose(pairs.condensed(), squareform(square))


@pytest.mark.compiled
def test_pairs_past_two_to_the_32():
    objects = 100_000
    points = np.arange(objects, dtype=float)
    pairs = interval_pairs(points, points, scale="none")
    assert pairs.rows(range(objects - 3, objects - 1)).tolist() == [1, 2, 1]
    assert_array_equal(pairs.rows(range(70_000, 70_001)), np.arange(1, 30_000))
    assert row_offset(objects, row_blocks(objects, 2**30)[-1].stop) == pair_count(objects) > 2**32


def test_prototypes_are_mean_bounds_in_label_order():
    lower, upper = prototypes([[0, 1], [5, 5], [2, 3]], [[1, 2], [6, 9], [5, 4]], ["b", "a", "b"])
    assert lower.tolist() == [[5, 5], [1, 2]]
    assert upper.tolist() == [[6, 9], [3, 3]]
    with pytest.raises(sw.InputError, match="labels"):
        prototypes([0, 1], [1, 2], [0])
    with pytest.raises(sw.InputError, match=r"labels\[1\] is missing"):
        prototypes([0, 1], [1, 2], [0, np.nan])


@pytest.mark.compiled
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("variables", [3, 4, 9])
def test_blocks_across_the_edges_of_tiles_equal_the_formula(variables, dtype):
    lower, upper = random_intervals(790, variables)
    apart = abs(lower[:, None] - lower) + abs(upper[:, None] - upper)
    square = np.sqrt(((apart / 2 / (upper.max(axis=0) - lower.min(axis=0))) ** 2).mean(axis=2))
    pairs, tolerance = interval_pairs(lower, upper, dtype=dtype), 100 * np.finfo(dtype).eps
    for rows in (range(789), range(1, 2), range(3, 262), range(250, 519)):
        expected = np.concatenate([square[row, row + 1 :] for row in rows])
        assert_allclose(pairs.rows(rows), expected, atol=tolerance)
        for columns in (range(256), range(5, 790)):
            assert_allclose(pairs.tile(rows, columns), square[rows][:, columns], atol=tolerance)


@pytest.mark.compiled
def test_one_bad_pair_is_found_in_the_middle_of_a_large_matrix():
    def bad_once(a_lower, a_upper, b_lower, b_upper):
        return -1.0 if a_lower * b_lower == 5 * 401 else 1.0

    points = np.zeros((2000, 4))
    points[[5, 401], 2] = 5, 401
    points[[0, 1], 2] = -1, 1000  # The extremes, which the check of symmetry looks at.
    with pytest.raises(sw.InputError, match=r"negative: phi\(5.0, 5.0, 401.0, 401.0\)"):
        sw.interval_distances(points, points, sw.Dissimilarity(bad_once))
