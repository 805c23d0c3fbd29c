import numpy as np
import pytest

import spanwatch as sw
from benchmarks.review_trials import crack, dates, limit_dates

pytestmark = pytest.mark.compiled


def test_a_runaway_is_dated_within_days():
    earliest, when, latest = np.transpose(
        [dates(crack(seed, "creep", 100), "runaway") for seed in range(6)]
    )
    assert np.median(abs(when - 120)) <= 3
    assert ((earliest <= 120) & (latest >= 120)).all()


def test_the_range_narrows_once_the_readings_settle_the_exponent():
    faint, plain = (np.ptp(dates(crack(0, "creep", size), "runaway")) for size in (100, 1000))
    assert plain < 15 < faint < 30


@pytest.mark.parametrize("course", ["creep, α = 1.8", "creep, α = 2.2"])
@pytest.mark.parametrize("size", [50, 500])
def test_the_range_holds_a_runaway_by_another_exponent(course, size):
    earliest, _, latest = dates(crack(0, course, size), "runaway")
    assert earliest <= 120 <= latest


@pytest.mark.parametrize(
    "course",
    ["steady throughout", "new steady rate", "two new rates", "steady acceleration"],
)
def test_no_other_law_runs_away(course):
    assert np.isnan([dates(crack(seed, course, 200), "runaway") for seed in range(2)]).all()


@pytest.mark.parametrize(("seed", "size"), [(4, 200), (9, 200), (0, 1000)])
def test_plain_exponential_growth_does_not_run_away(seed, size):
    assert np.isnan(dates(crack(seed, "exponential", size), "runaway")).all()


@pytest.mark.parametrize("course", ["steady throughout", "new steady rate", "creep"])
def test_a_limits_range_holds_the_first_reading_past_it(course):
    for seed in range(3):
        earliest, when, latest, truth = limit_dates(seed, course, 300)
        assert earliest <= truth <= latest
        assert abs(when - truth) < 0.2 * (truth - 100) + 2


@pytest.mark.parametrize(
    ("size", "limit"),
    [(0, {"high": 30}), (100, {"low": -50}), (100, {"high": 1e4}), (100, {"high": 50})],
    ids=["still", "moving away", "too far off", "there already"],
)
def test_no_limit_is_foretold_without_support(size, limit):
    record = crack(0, "steady throughout", size)
    assert np.isnan(dates(record, "limit", limits={"crack": sw.Limit(**limit)})).all()


def test_without_stamps_a_forecast_is_a_row():
    values = np.arange(900) / 100 + np.random.default_rng(0).normal(0, 0.01, 900)
    (forecast,) = sw.detect(values[:, None], limits=sw.Limit(high=12), cluster=False).forecasts
    assert forecast.earliest < 1200 < forecast.latest
    assert forecast.when == pytest.approx(1200, abs=10)
