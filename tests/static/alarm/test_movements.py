"""What must hold of any movement, on made-up sensors with unit noise and a season of 10."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import spanwatch as sw

pytestmark = pytest.mark.compiled
START, HOUR, DAY = np.datetime64("2020-01-01T00"), np.timedelta64(1, "h"), np.timedelta64(1, "D")
FILES = Path(__file__).with_name("verdicts")
MOVEMENTS = {  # Of the share of the record that has passed.
    "step": lambda x: 1.0 * (x > 0.6),
    "ramp": lambda x: ((x - 0.5) / 0.08).clip(0, 1),
    "rate": lambda x: ((x - 0.7) / 0.3).clip(0, 1),
    "acceleration": lambda x: np.exp((x - 1) / 0.04),
    "staircase": lambda x: ((x - 0.3) // 0.02).clip(0, 30) / 30,
}
quick = settings(max_examples=12, deadline=None, derandomize=True)
seeds, kinds = st.integers(0, 10**6), st.sampled_from(sorted(MOVEMENTS))


def healthy(days, seed=0, sensors=4):
    rng = np.random.default_rng(seed)
    season = 10 * np.sin(2 * np.pi * (days[:, None] / 365.25 + rng.random()))
    return season * rng.uniform(0.7, 1.3, sensors) + rng.normal(size=(len(days), sensors))


def judged(values, days, **options):
    return sw.detect(values, times=START + np.round(24 * days).astype(int) * HOUR, **options)


def moved(kind, size, seed, rows=730):
    days = np.arange(float(rows))
    values = healthy(days, seed)
    values[:, 0] += size * MOVEMENTS[kind](days / days[-1])
    return values, days


@quick
@given(kinds, seeds)
def test_more_movement_never_gives_a_milder_verdict(kind, seed):
    alarms = [judged(*moved(kind, size, seed)).alarm for size in (3, 30, 1e3, 1e6)]
    assert alarms == sorted(alarms)
    assert alarms[2]


@quick
@given(kinds, seeds, st.sampled_from([-1e4, -100, 300]))
@example("ramp", 1, -1e4)
def test_a_gross_movement_is_few_changes_with_its_total_and_never_came_back(kind, seed, size):
    values, days = moved(kind, size, seed)
    result = judged(values, days)
    assert 1 <= len(result.changes) <= 3
    total = sum(change.shift["sensor_0"] for change in result.changes)
    assert total == pytest.approx(size, rel=0.15)
    assert not [one for one in result.excursions if abs(one.peak["sensor_0"]) > 8]
    for finding in (*result.changes, *result.trends):
        assert (np.abs([*finding.shift.values()]) <= np.ptp(values, axis=0) * 1.001).all()


@pytest.mark.parametrize("kind", ["step", "ramp", "rate", "acceleration"])
def test_a_change_has_the_kind_of_its_movement(kind):
    (change,) = judged(*moved(kind, 100, seed=1)).changes
    assert (change.kind, change.sensors) == (kind, ("sensor_0",))


@quick
@given(kinds, seeds)
def test_movement_in_one_sensor_never_hides_anothers(kind, seed):
    values, days = moved(kind, 1e4, seed)
    values[300:, 1] += 12
    changes = judged(values, days).changes
    assert [one.row for one in changes if "sensor_1" in one.sensors] == [300]


def test_a_step_is_found_on_top_of_a_drift():
    values, days = moved("step", 10, seed=2)
    values[:, 0] += 0.2 * days
    result = judged(values, days)
    assert [(one.kind, one.row) for one in result.changes] == [("step", 438)]
    assert result.trends[0].rate["sensor_0"] == pytest.approx(73, rel=0.05)


SAMPLINGS = {
    "monthly": np.arange(48) * 30.0,
    "monthly, then hourly": np.r_[np.arange(48) * 30.0, 1440 + np.arange(2400) / 24],
    "hourly": np.arange(200 * 24) / 24,
    "hourly, to 06:00": np.arange(200 * 24 + 6) / 24,
}


@settings(quick, max_examples=3)
@given(seed=seeds)
@pytest.mark.parametrize(
    ("sampling", "first", "climbs"),
    [
        ("monthly, then hourly", 30, False),
        ("monthly", 42, True),
        ("hourly", 15 * 24, False),
        ("hourly", -6, False),
        ("hourly, to 06:00", -6, False),
    ],
)
def test_gross_movement_alarms_early_late_and_in_any_sampling(sampling, first, climbs, seed):
    days = SAMPLINGS[sampling]
    values = healthy(days, seed)
    values[first:, 2] += np.linspace(500 / 6, 500, 6) if climbs else 500
    (change,) = judged(values, days).changes
    assert change.sensors == ("sensor_2",)
    assert change.shift["sensor_2"] == pytest.approx(500, rel=0.1)
    assert abs(change.row - first % len(days)) <= 1


@pytest.mark.parametrize("seed", range(4))
def test_reading_at_another_hour_is_no_change(seed):
    days = np.arange(500) + np.where(np.arange(500) < 300, 0.25, 0.75)
    values = healthy(days, seed) + np.outer(np.sin(2 * np.pi * days), [5, 3, -4, 8])
    assert judged(values, days).verdict == "no change"


@pytest.mark.parametrize("seed", range(3))
def test_a_thermometers_offset_is_put_on_the_thermometer(seed):
    rng, days = np.random.default_rng(seed), np.arange(300 * 24) / 24
    weather = np.interp(days, np.arange(0, 303, 3), rng.normal(0, 3, 101))
    heat = 10 * np.sin(2 * np.pi * days / 365.25) + 4 * np.sin(2 * np.pi * days) + weather
    values = np.outer(heat, [1, 2, -1.5, 0.8]) + rng.normal(size=(len(days), 4))
    read = heat + rng.normal(0, 0.3, len(days)) + 1.5 * (days >= 180)
    result = judged(np.c_[values, read], days, loads="sensor_4")
    assert [note.sensor for note in result.notes if note.kind == "load step"] == ["sensor_4"]
    assert all(change.suspect_load == "sensor_4" for change in result.changes)
    assert "sensor_4" in result.summary


def test_creep_is_one_acceleration():
    result = sw.detect(sw.read_record(FILES / "creep.csv"))
    (change,) = result.changes
    assert (change.kind, change.sensors, result.excursions) == ("acceleration", ("crack_1",), ())
    assert abs(change.onset - np.datetime64("2024-05-30")) < 5 * DAY
    assert 17 < change.shift["crack_1"] < 22


def test_a_crack_that_starts_to_open_is_one_new_rate():
    (change,) = sw.detect(sw.read_record(FILES / "linear.csv")).changes
    assert change.kind == "rate"
    assert abs(change.onset - np.datetime64("2024-04-30")) <= 2 * DAY
    assert change.rate["crack_1"] == pytest.approx(36.5, rel=0.03)


def test_a_trend_that_turns_is_told_in_its_two_parts():
    result = sw.detect(sw.read_record(FILES / "turning_trend.csv"))
    (trend,), (change,) = result.trends, result.changes
    assert abs(change.onset - np.datetime64("2024-06-21")) <= 2 * DAY
    assert [*trend.shift.values(), *change.shift.values()] == pytest.approx([-10, 10], abs=0.3)


def test_the_false_alarm_rate_is_a_rate():
    """On noise with heavy tails and several memories, as real sensors have."""
    days, strongest = np.arange(365.0), []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        shocks = rng.standard_t(4, (3, 365, 3))
        values = shocks[0] + sum(
            size * lfilter([1], [1, -keep], shock, axis=0)
            for size, keep, shock in ((0.4, 0.7, shocks[1]), (0.15, 0.97, shocks[2]))
        )
        changes = judged(values, days, false_alarm_rate=0.5).changes
        strongest.append(min((change.p_value for change in changes), default=1.0))
    shares = [np.mean(np.array(strongest) <= rate) for rate in (0.01, 0.1, 0.5)]
    assert shares[0] <= 0.03
    assert 0.02 <= shares[1] <= 0.17
    assert 0.25 <= shares[2] <= 0.65


def test_a_step_on_a_day_of_heavy_rain_is_not_put_on_the_rain_gauge():
    rng, days = np.random.default_rng(0), np.arange(700.0)
    rain = rng.exponential(size=700) * (rng.random(700) < 0.2)
    rain[400] = 20
    head = lfilter([1], [1, -0.9], rain) + rng.normal(0, 0.1, 700) - 200 * (days >= 400)
    (change,) = judged(np.c_[head, rain], days, loads="sensor_1").changes
    assert change.earliest <= START + 400 * DAY <= change.latest
    assert change.suspect_load is None


@quick
@given(seeds, st.sampled_from([30, 300, 3000]), st.sampled_from([2, 20]))
def test_a_jump_that_goes_on_settling_is_dated_by_the_jump(seed, size, time):
    days = np.arange(730.0)
    values, since = healthy(days, seed), (days - 399).clip(0)
    settled = np.log1p(since / time)
    values[:, :2] += np.outer((since > 0) + settled / settled[-1], [size, -size / 2])
    changes = judged(values, days).changes
    assert {change.row for change in changes} == {400}
    assert sum(one.shift["sensor_0"] for one in changes) == pytest.approx(2 * size, rel=0.15)


def test_half_a_season_is_no_drift():
    bridges = (sw.simulate.bridge(weeks=24, step_hours=3, seed=seed) for seed in (4, 9, 15, 16))
    assert {sw.detect(record).verdict for record in bridges} == {"no change"}


def test_one_whole_season_is_no_change():
    wander = sw.simulate.Nuisances(wander=0.3)
    years = (sw.simulate.bridge(0.0, wander, weeks=52, seed=seed) for seed in range(20000, 20006))
    assert not any(sw.detect(record).alarm for record in years)


@pytest.mark.parametrize("days", [62, 64, 65])
def test_a_recent_shared_step_is_not_learnt_as_weather(days):
    record = sw.simulate.bridge(weeks=14, step_hours=3)
    values = record.values.copy()
    values[480:] += sw.simulate.Loss(0.04).shift
    assert sw.detect(values[: 8 * days], times=record.times[: 8 * days]).alarm


@pytest.mark.parametrize(("seed", "days"), [(20002, 140), (20008, 130), (20017, 130), (20004, 80)])
def test_a_thaw_is_no_step(seed, days):
    year = sw.simulate.bridge(0.0, sw.simulate.HOSTILE, weeks=365 / 7, seed=seed)
    young = year.times < year.times[0] + days * DAY
    assert not sw.detect(year.values[young], times=year.times[young]).alarm


def test_monthly_readings_beside_hourly_ones_are_neither_spikes_nor_spells():
    days = SAMPLINGS["monthly, then hourly"]
    for seed in range(2, 5):
        values = healthy(days, seed)
        values[30:, 2] += 500
        result = judged(values, days)
        assert ([change.row for change in result.changes], result.excursions) == ([30], ())


@quick
@given(seeds, st.integers(60, 170))
def test_a_new_rate_is_never_told_as_a_still_start_to_a_drift(seed, onset):
    days = np.arange(230.0)
    values = np.random.default_rng(seed).normal(size=(230, 2))
    values[:, 0] += 0.5 * (days - onset).clip(0)
    (change,) = judged(values, days).changes
    assert abs(change.row - onset) <= 5
    assert change.shift["sensor_0"] == pytest.approx(0.5 * (229 - onset), rel=0.1)


@quick
@given(seeds, st.integers(250, 500))
def test_a_movement_that_speeds_up_from_rest_is_dated_near_its_onset(seed, onset):
    days = np.arange(730.0)
    values = healthy(days, seed)
    values[:, 0] += 200 * ((days - onset).clip(0) / (729 - onset)) ** 2
    (change,) = judged(values, days).changes
    assert change.kind == "acceleration"
    assert abs(change.row - onset) <= 30


@quick
@given(seeds, st.integers(250, 500))
def test_a_trend_that_reverses_is_dated_by_its_turn(seed, turn):
    days = np.arange(730.0)
    values = healthy(days, seed)
    values[:, 0] += 0.3 * np.abs(days - turn)
    (change,) = judged(values, days).changes
    assert change.kind == "rate"
    assert abs(change.row - turn) <= 10


def test_a_season_of_sparse_readings_beside_daily_ones_is_no_spell():
    days = np.r_[
        np.arange(0.0, 200.0, 10.0), np.arange(200.0, 300.0), np.arange(300.0, 600.0, 10.0)
    ]
    values = np.random.default_rng(0).normal(size=(len(days), 1))
    values[(days >= 400) & (days < 520)] += 30
    result = judged(values, days)
    assert not result.excursions
    assert [days[change.row] for change in result.changes] == [400, 520]
