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
from spanwatch.symbolic.indexes import INDEXES, dispersion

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
