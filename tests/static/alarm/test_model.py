"""The fit and the scan, against generalised least squares with dense matrices."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from spanwatch.reference import statespace as dense
from spanwatch.static.alarm.model import NOISE_PARTS, Channel, Variances, first_fit, fit
from spanwatch.static.alarm.scan import score_columns, score_ramps
from spanwatch.static.alarm.shapes import Shape, columns_of, exponential
from spanwatch.static.alarm.terms import Terms
from spanwatch.static.alarm.timeline import Timeline

close = partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-6, equal_nan=False)
seeds = st.integers(0, 2**32)
GROUPS = np.array([0, 1, 2, 2, 3])


def empty_channel(rng, rows, declared=0):
    """A level, a rate, a season and a load, at uneven times. A tenth of the rows is missing."""
    times = np.r_[0.0, np.cumsum(rng.choice([1, 1, 1, 2, 5], rows - 1))]
    rate, angle = (times - times.mean()) / times.std(), times / 9
    terms = Terms(
        columns=np.c_[np.ones(rows), rate, np.sin(angle), np.cos(angle), rng.normal(size=rows)],
        groups=GROUPS,
        causes=np.array(["level", "rate", "season", "season", "rain"]),
        slopes=np.eye(5)[:, 4:],
        unloaded=np.zeros(rows),
        unseen=np.zeros(4, bool),
    )
    read = np.ones(rows, bool)
    read[rng.choice(rows, rows // 10, replace=False)] = False
    return Channel(
        timeline=Timeline(times),
        terms=terms,
        values=np.zeros(rows),
        extra=np.where(read, 0.0, np.inf),
        counts=1.0 * read,
        declared=1.0 * (np.arange(rows)[:, None] >= np.full(declared, rows // 5)),
        scale=1.0,
    )


def any_variances(rng):
    return Variances(10 ** rng.uniform(-3, 0, len(NOISE_PARTS)), 10 ** rng.uniform(-2, 1, 4))


def any_fit(seed):
    """Of up to three shapes and a declared step, under variances that are not learnt."""
    rng = np.random.default_rng(seed)
    channel = empty_channel(rng, 50, declared=rng.integers(2))
    channel = replace(
        channel,
        values=rng.normal(size=50).cumsum() * channel.read,
        extra=channel.extra + rng.uniform(0, 0.1, 50),
        pace=rng.uniform(0.2, 3.0, 49),
    )
    shapes = (Shape(20, 21), Shape(28, 40), exponential(channel.timeline.times, 9.0))
    return fit(channel, shapes[: rng.integers(4)], any_variances(rng), 0), rng


class Dense:
    """The same model over the rows that are read, with the priors inside the covariance."""

    def __init__(self, one):
        channel, read = one.channel, one.channel.read
        sills = one.variances.noise @ NOISE_PARTS
        noise = dense.covariance(channel.decay, sills, channel.extra + sills[4])
        self.noise, self.values = noise[np.ix_(read, read)], channel.values[read]
        self.terms, self.priors = channel.terms.columns[read], one.variances.groups[GROUPS[1:]]
        moves = [shape.at(channel.timeline.times) for shape in one.shapes]
        self.moves = np.column_stack([channel.declared, *moves])[read]
        self.marginal = self.noise + self.terms[:, 1:] * self.priors @ self.terms[:, 1:].T
        self.precision = np.linalg.inv(self.marginal)
        free = np.c_[self.terms[:, 0], self.moves]
        weighted = self.precision @ free
        self.left = self.precision - weighted @ np.linalg.solve(free.T @ weighted, weighted.T)

    def coefficients_and_covariance(self):
        columns = np.c_[self.terms, self.moves]
        ridge = np.r_[0.0, 1 / self.priors, np.zeros(self.moves.shape[1])]
        weighted = np.linalg.solve(self.noise, columns).T
        covariance = np.linalg.inv(weighted @ columns + np.diag(ridge))
        return covariance @ weighted @ self.values, covariance

    def deviance(self):
        """The level is integrated out, and the heights are at their best."""
        volume = np.linalg.slogdet(self.marginal)[1] + np.log(self.precision.sum())
        return self.values @ self.left @ self.values + volume

    def scores(self, shapes):
        return shapes.T @ self.left @ self.values, np.diag(shapes.T @ self.left @ shapes)


@given(seeds)
def test_coefficients_and_errors_are_those_of_least_squares(seed):
    one, _ = any_fit(seed)
    coefficients, covariance = Dense(one).coefficients_and_covariance()
    close(one.coefficients, coefficients)
    close(one.errors, np.sqrt(covariance.diagonal()))
    close(one.root.T @ one.root, covariance)


@given(seeds)
def test_deviances_differ_as_the_likelihoods_do(seed):
    one, rng = any_fit(seed)
    other = fit(one.channel, (Shape(14, 33),), any_variances(rng), 0)
    close(one.deviance - other.deviance, Dense(one).deviance() - Dense(other).deviance())


@given(seeds)
def test_the_scan_of_every_ramp_matches_the_dense_scores(seed):
    one, _ = any_fit(seed)
    firsts, lasts = np.array(np.triu_indices(50, 1), np.int64)
    ramps = dense.ramps(one.channel.timeline.times, firsts, lasts)
    score, information = Dense(one).scores(ramps[one.channel.read])
    ours, middle = score_ramps(one, firsts, lasts), (firsts + lasts) // 2
    inside = (middle > 8) & (middle < 41) & (information > 1e-4)
    close(ours.score[inside], score[inside])
    close(ours.information, information, atol=1e-5)


@given(seeds)
def test_the_scan_of_any_columns_matches_the_dense_scores(seed):
    one, rng = any_fit(seed)
    columns = rng.normal(size=(50, 6)).cumsum(axis=0)
    close(score_columns(one, columns), Dense(one).scores(columns[one.channel.read]))


@given(seeds)
def test_a_score_foretells_the_fit_with_that_shape(seed):
    one, _ = any_fit(seed)
    scores = score_ramps(one, np.array([14]), np.array([33]))
    larger = fit(one.channel, (*one.shapes, Shape(14, 33)), one.variances, 0)
    close(scores.z**2, one.deviance - larger.deviance)
    close(scores.score / scores.information, larger.heights[-1])


def test_a_shape_that_the_fit_holds_scores_nothing():
    one, _ = any_fit(0)
    one = fit(one.channel, (Shape(28, 40),), one.variances, 0)
    assert score_ramps(one, np.array([28]), np.array([40])).z == 0
    assert score_columns(one, columns_of(one.shapes, one.channel.timeline.times)).z == 0


def test_one_reading_at_either_end_is_no_step():
    one, _ = any_fit(0)
    read = np.flatnonzero(one.channel.read)
    firsts = read[[0, 1, -3, -2]]
    assert (score_ramps(one, firsts, firsts + 1).z != 0).tolist() == [False, True, True, False]


# Variances by their place in NOISE_PARTS: four rough parts, three smooth ones, and white.
KNOWN = {
    "white": {7: 0.3},
    "rough": {1: 0.3, 7: 0.05},
    "flicker": {0: 0.1, 1: 0.1, 2: 0.1, 3: 0.1, 7: 0.1},
    "smooth": {5: 0.3, 7: 0.001},
}


def noisy_channel(kind, seed, rows):
    """A channel whose noise is of a known kind, and the variances of that noise."""
    rng = np.random.default_rng(seed)
    channel, noise = empty_channel(rng, rows), np.zeros(len(NOISE_PARTS))
    noise[list(KNOWN[kind])] = list(KNOWN[kind].values())
    times = channel.timeline.times
    sigma = autocovariance(channel, noise, np.abs(times - times[:, None]))
    values = np.linalg.cholesky(sigma) @ rng.normal(size=rows)
    values += channel.terms.columns @ [0.0, 0.5, 0.4, -0.3, 0.3]
    return replace(channel, values=values * channel.read), noise


def converged(channel):
    return fit(channel, (), first_fit(channel).variances, 100)


def autocovariance(channel, noise, lags):
    sills, timeline = noise @ NOISE_PARTS, channel.timeline
    rates = np.log(timeline.decay()[1]) / timeline.times[1]
    return np.exp(lags[..., None] * rates) @ sills[:4] + sills[4] * (lags == 0)


@pytest.mark.compiled
@pytest.mark.parametrize("kind", KNOWN)
@pytest.mark.parametrize("seed", range(2))
def test_the_updates_recover_a_known_noise(kind, seed):
    """The parts can stand in for each other, so it is their variogram that must be right."""
    channel, noise = noisy_channel(kind, seed, 1200)
    one, lags = converged(channel), np.array([0.0, 1.0, 3.0, 10.0])
    learnt, true = (autocovariance(channel, parts, lags) for parts in (one.variances.noise, noise))
    close(learnt[0] - learnt[1:], true[0] - true[1:], rtol=0.25)
    assert one.misfit == pytest.approx(1, abs=0.03)


@pytest.mark.compiled
@pytest.mark.parametrize("kind", KNOWN)
@pytest.mark.parametrize("seed", range(2))
def test_the_updates_climb_to_near_the_top_of_the_restricted_likelihood(kind, seed):
    """Each variance keeps a little freedom, which may cost a little likelihood."""
    channel, _ = noisy_channel(kind, seed, 300)
    start = Variances(np.full(len(NOISE_PARTS), 0.1), np.full(4, 0.1))
    deviances = [fit(channel, (), start, rounds).deviance for rounds in range(15)]
    assert np.diff(deviances).max() < 0.1

    def deviance(logs):
        return fit(channel, (), Variances(*np.split(np.exp(logs), [len(NOISE_PARTS)])), 0).deviance

    one = converged(channel)
    logs = np.log(np.concatenate(one.variances))
    least = minimize(deviance, logs, bounds=[(-25, 3)] * len(logs)).fun
    assert one.deviance - least < 2
    # The first fit stops early, within one unit of deviance for each variance.
    assert first_fit(channel).deviance - least < len(logs)
