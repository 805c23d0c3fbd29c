import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from spanwatch.reference import ramps as ramp_twin
from spanwatch.reference import robust as twin
from spanwatch.static.alarm import ramps, series

readings = st.sampled_from([np.nan, 0.0, 1.0, 1e6]) | st.floats(-10, 10, allow_subnormal=False)
tables = arrays(float, st.tuples(st.integers(1, 70), st.integers(1, 3)), elements=readings)
seeds = st.integers(0, 2**32)


@given(tables, st.integers(0, 70))
def test_fenced_means_match_their_twin(values, split):
    edges = np.unique([0, min(split, len(values)), len(values)])
    expected = [[twin.fenced_mean(c) for c in part.T] for part in np.split(values, edges[1:-1])]
    assert_allclose(series.fenced_means(values, edges), expected, atol=1e-9)


def test_a_fenced_mean_ignores_a_spike():
    values = np.r_[np.linspace(-1, 1, 101), 1e9][:, None]
    assert_allclose(series.fenced_means(values, np.array([0, 102])), 0, atol=1e-12)


@given(tables, st.integers(0, 9), st.integers(0, 9))
def test_running_medians_match_their_twin(values, before, after):
    expected = [twin.running_medians(column, before, after) for column in values.T]
    assert_allclose(series.running_medians(values, before, after).T, expected)


@given(tables, seeds)
def test_conditional_filling_matches_its_twin(rows, seed):
    root = np.random.default_rng(seed).normal(size=(rows.shape[1], 8))
    precision = root @ root.T + np.eye(len(root))
    filled, spreads = zip(*(twin.fill_conditionally(row, precision) for row in rows), strict=True)
    ours, spread = series.fill_conditionally(rows, precision)
    assert_allclose(ours, filled, atol=1e-6)
    assert_allclose(spread, np.sum(spreads, axis=0), atol=1e-9)


@given(tables, seeds, st.sampled_from([1, 3, 100]))
def test_closing_holes_matches_its_twin(values, seed, longest):
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=values[1:].shape)
    places = np.cumsum(rng.uniform(1, 9, len(values)))
    columns = zip(values.T, steps.T, strict=True)
    expected = [twin.close_holes(column, moves, places, longest) for column, moves in columns]
    assert_allclose(series.close_holes(values, steps, places, longest).T, expected, atol=1e-8)


@given(
    seeds, st.integers(12, 30), st.integers(0, 3), st.sampled_from([0.5, 1.0, 7.0]), st.booleans()
)
def test_ramp_fits_match_their_twin(seed, rows, extra_terms, width, scaled):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.integers(1, 4, rows)).astype(float)
    terms = np.column_stack([np.ones(rows), rng.normal(size=(rows, extra_terms))])
    values = np.column_stack([rng.normal(size=rows), rng.normal(size=rows).cumsum()])
    values[3, 1] = np.nan
    profile = rng.uniform(0.5, 2, rows) if scaled else np.ones(rows)
    ramp = rng.uniform(times[1], times[-3]) + np.array([0.0, width])
    noises = ramps.noise_models(1.0, rows)[::4].copy()
    design = ramps.Design(times, terms, np.ones((terms.shape[1], 2), bool), noises)
    fit = ramps.fit_ramps(design, values, ramp[None], profile=profile)
    shape = ramps.rising(times, ramp)[:, 0] * profile
    for channel, read in enumerate(~np.isnan(values.T)):
        parts = times[read], values[read, channel], terms[read], shape[read]
        ours = [*(part[0, channel] for part in fit[:3]), fit.deviance[channel]]
        assert_allclose(ours, ramp_twin.fit_ramp(*parts, noises), rtol=1e-6, atol=1e-8)


def test_a_ramp_that_the_terms_explain_says_nothing():
    times, ramp = np.arange(30.0), np.array([[9.0, 10.0]])
    terms = np.column_stack([np.ones(30), ramps.rising(times, ramp), np.ones(30)])
    design = ramps.Design(times, terms, np.ones((3, 1), bool), ramps.noise_models(1.0, 30))
    fit = ramps.fit_ramps(design, np.random.default_rng(0).normal(size=(30, 1)), ramp)
    assert (fit.ratio, fit.variance) == (0, np.inf)
    assert np.isfinite(fit.residual).all()
