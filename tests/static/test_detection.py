import numpy as np
import pytest

import spanwatch as sw
from spanwatch.simulate import HOSTILE, Loss, Nuisances, bridge

pytestmark = pytest.mark.compiled
WANDER = Nuisances(wander=0.3)
HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")
ONSET = np.datetime64("2011-07-01")


def readings(*args, **options):
    record = bridge(*args, **options)
    return record.values.copy(), record.times


def weathered(sensors, rows=7224, step=HOUR, seed=0):
    """Unit noise on sensors that follow one temperature, which is the last column."""
    rng = np.random.default_rng(seed)
    days = np.arange(rows) * (step / DAY)
    knots = np.arange(0, days[-1] + 3, 3)
    weather = np.interp(days, knots, rng.normal(0, 3, len(knots)))
    heat = 8 * np.sin(2 * np.pi * days / 365.25) + 4 * np.sin(2 * np.pi * days) + weather
    values = np.outer(heat, rng.uniform(1, 3, sensors)) + rng.normal(size=(rows, sensors))
    return np.column_stack([values, heat]), np.datetime64("2020-01-01") + np.arange(rows) * step


@pytest.mark.parametrize("seed", range(4))
def test_a_hostile_healthy_record_raises_no_alarm(seed):
    result = sw.detect(bridge(0.0, HOSTILE, seed=seed))
    assert (result.verdict, result.alarm, result.changes) == ("no change", False, ())


@pytest.mark.parametrize("share", [0.0025, 0.01, 0.3, 1.0])
def test_a_loss_of_any_size_is_one_change_at_its_onset(share):
    loss = Loss(share, ONSET + 17 * HOUR)
    record = bridge(loss)
    (change,) = sw.detect(record).changes
    assert abs(change.onset - loss.onset) <= 6 * HOUR
    assert change.earliest <= loss.onset <= change.latest
    assert record.times[change.row] == change.onset
    assert (change.status, change.sensors[0]) == ("confirmed", "NL5")
    errors = (np.array([*change.shift.values()]) - loss.shift) / [*change.uncertainty.values()]
    assert np.abs(errors).max() < 3.5


def test_several_changes_are_all_found():
    losses = [Loss(0.01, "2011-03-05"), Loss(0.02, "2011-06-05", stay=10), Loss(0.01, "2011-09-05")]
    changes = sw.detect(bridge(losses, WANDER)).changes
    assert [change.id for change in changes] == [1, 2, 3]
    for change, loss in zip(changes, losses, strict=True):
        assert abs(change.onset - np.datetime64(loss.onset)) <= DAY


def test_a_staircase_is_one_change_with_its_total():
    values, times = readings(0.0, WANDER)
    rows = range(1000, 7000, 1000)
    for row in rows:
        values[row:, 7] += 1.0
    (change,) = sw.detect(values, times=times).changes
    assert change.earliest <= times[1000] <= change.latest
    assert change.shift["sensor_7"] == pytest.approx(6.0, abs=0.3)


def test_one_channel_alone_is_an_alarm_marked_as_such():
    values, times = readings(0.0, WANDER)
    values[3000:, 3] += 1.0
    result = sw.detect(values, times=times)
    (change,) = result.changes
    assert (result.alarm, change.single_sensor, change.sensors) == (True, True, ("sensor_3",))
    assert change.shift["sensor_3"] == pytest.approx(1.0, abs=0.05)


@pytest.mark.parametrize("sensors", [2, 3, 6])
def test_sensors_that_step_apart_in_a_short_record_are_a_change(sensors):
    rng = np.random.default_rng(sensors)
    values = rng.normal(size=(1440, sensors)) + 5 * rng.normal(size=(1440, 1))
    values[720:, :2] += [8, -8]
    (change,) = sw.detect(values, times=ONSET + np.arange(1440) * HOUR).changes
    assert change.row == 720


def test_an_onset_in_a_gap_is_a_range_across_it():
    values, times = readings(0.02, WANDER)
    kept = np.r_[:3950, 4200 : len(times)]
    (change,) = sw.detect(values[kept], times=times[kept]).changes
    assert change.earliest <= times[3949] < change.onset == times[4200]


def test_a_sensor_that_returns_shifted_is_one_change_dated_to_its_return():
    values, times = readings(0.0, WANDER)
    values[2600:3000, 3], values[3000:, 3] = np.nan, values[3000:, 3] + 5
    (change,) = sw.detect(values, times=times).changes
    assert (change.row, change.sensors) == (3000, ("sensor_3",))


def test_a_record_that_starts_in_a_frost_gets_a_note():
    values, times = readings(0.0, WANDER, seed=1)
    values[: 14 * 24] += 4 * Loss(0.01).shift
    result = sw.detect(values, times=times)
    assert (result.verdict, result.excursions) == ("no change", ())
    assert "start" in [note.kind for note in result.notes]


def test_a_departure_that_comes_back_is_an_excursion():
    first, (values, times) = 3000, readings(0.0, WANDER, seed=1)
    values[first : first + 14 * 24] += 4 * Loss(0.01).shift
    result = sw.detect(values, times=times)
    assert result.verdict == "no change"
    assert any(one.row <= first + 24 and one.end_row >= first + 300 for one in result.excursions)


def test_a_recent_change_is_provisional_and_a_lone_last_reading_is_noted():
    values, times = readings(0.02)
    result = sw.detect(values[: 4104 + 96], times=times[: 4104 + 96])
    assert (result.verdict, result.changes[0].status) == ("changed", "provisional")
    values[4000, 2] += 50
    result = sw.detect(values[:4001], times=times[:4001])
    assert (result.verdict, result.excursions) == ("no change", ())
    assert "recent" in [note.kind for note in result.notes]


def test_slow_movement_is_a_trend_with_its_rate():
    values, times = readings(0.0, WANDER)
    values[:, 2] += (times - times[0]) / (365.25 * DAY) * 0.6
    result = sw.detect(values, times=times)
    (trend,) = result.trends
    assert (result.verdict, result.alarm, trend.sensors) == ("drifting", False, ("sensor_2",))
    assert abs(trend.rate["sensor_2"] - 0.6) < 3 * trend.uncertainty["sensor_2"] < 0.6


def test_a_step_of_the_stated_size_is_found_and_a_fifth_of_it_is_not():
    found = np.zeros(2)
    for seed in range(5):
        values, times = readings(0.0, WANDER, seed=seed)
        step = np.zeros_like(values)
        step[3600:, 0] = sw.detect(values, times=times).detectable["sensor_0"]
        found += [sw.detect(values + size * step, times=times).alarm for size in (1.0, 0.2)]
    assert found[0] >= 4
    assert found[1] == 0


def test_a_declared_event_raises_no_alarm_and_hides_no_other_sensor():
    values, times = readings(0.0, WANDER)
    values[3000:, 3] += 500
    assert sw.detect(values, times=times, events=["2011-05-16"]).verdict == "no change"
    rezeroed = [sw.Event(times[3000], "sensor_3")]
    assert sw.detect(values, times=times, events=rezeroed).verdict == "no change"
    values[3000:, 9] += 30
    (change,) = sw.detect(values, times=times, events=rezeroed).changes
    assert change.sensors == ("sensor_9",)


def test_a_curved_lagged_load_explains_a_lone_sensor():
    values, times = weathered(1)
    heat = values[:, 1]
    lagged = np.convolve(heat, np.exp(-np.arange(400) / 48) / 48)[: len(heat)]
    values[:, 0] += 0.05 * heat**2 + lagged
    values[4000:, 0] += 4
    assert sw.detect(values[:, 0], times=times).verdict == "no change"
    (change,) = sw.detect(values, times=times, loads="sensor_1").changes
    assert abs(change.row - 4000) <= 24


def test_a_load_that_jumps_alone_is_a_note():
    values, times = weathered(2)
    values[3000:, 2] += 8
    result = sw.detect(values, times=times, loads="sensor_2")
    assert result.verdict == "no change"
    assert [note.sensor for note in result.notes if note.kind == "load step"] == ["sensor_2"]


def test_a_changed_response_to_a_load_is_a_change():
    rng = np.random.default_rng(0)
    weeks = np.arange(500)
    level = np.sin(weeks / 5) + np.sin(weeks / 13)
    uplift = level * np.where(weeks < 300, 1.0, 0.6) + rng.normal(0, 0.3, 500)
    times = np.datetime64("2000-01-03") + weeks * 7 * DAY
    (change,) = sw.detect(np.c_[uplift, level], times=times, loads="sensor_1").changes
    assert change.load_dependent
    assert change.earliest <= times[300] <= change.latest


@pytest.mark.parametrize("seed", range(4))
def test_a_bend_at_loads_that_are_new_is_no_changed_response(seed):
    rng = np.random.default_rng(seed)
    weeks = np.arange(300)
    level = np.sin(weeks / 8.3) + rng.normal(0, 0.1, 300) + 1.5 * (abs(weeks - 210) < 30)
    opening = 0.2 * level + 5.0 * np.tanh(6.0 * (level - 1.3).clip(0)) + rng.normal(0, 0.1, 300)
    times = np.datetime64("2000-01-03") + weeks * 7 * DAY
    changes = sw.detect(np.c_[opening, level], times=times, loads="sensor_1").changes
    assert not any(change.load_dependent for change in changes)


def test_a_changed_response_and_a_step_do_not_hide_each_other():
    rng = np.random.default_rng(0)
    weeks = np.arange(600)
    level = np.sin(weeks / 5) + np.sin(weeks / 13)
    uplift = level * np.where(weeks < 400, 1.0, 0.5) + 2.0 * (weeks >= 200)
    times = np.datetime64("2000-01-03") + weeks * 7 * DAY
    values = np.c_[uplift + rng.normal(0, 0.2, 600), level]
    step, response = sw.detect(values, times=times, loads="sensor_1").changes
    assert (step.row, step.load_dependent, response.load_dependent) == (200, False, True)
    assert response.earliest <= times[400] <= response.latest


@pytest.mark.parametrize(
    ("sensors", "rows", "step", "size"),
    [
        (1, 7224, HOUR, 80),
        (200, 60 * 24, HOUR, 3),
        (15, 43, 7 * DAY, 12),
        (3, 30_000, np.timedelta64(1, "s"), 2),
        (4, 2400, np.timedelta64(6, "m"), 3),
    ],
)
def test_any_count_of_sensors_and_any_sampling(sensors, rows, step, size):
    values, times = weathered(sensors, rows, step)
    values, row = values[:, :-1], rows * 3 // 5
    assert sw.detect(values, times=times).verdict == "no change"
    values[row:, 0] += size
    (change,) = sw.detect(values, times=times).changes
    assert abs(change.row - row) <= rows / 200


def test_without_stamps_or_noise_a_step_is_dated_by_its_row():
    (change,) = sw.detect(1.0 * (np.arange(300) >= 170)).changes
    assert (change.row, change.onset) == (170, None)


def test_a_day_that_lacks_some_hours_is_no_finding():
    rng = np.random.default_rng(0)
    hours = np.delete(np.arange(58 * 24 - 3), [240, 241, 242])
    swings = np.sin(np.outer(hours, [2 * np.pi / 24, 2 * np.pi / 223]))
    values = swings @ rng.normal(size=(2, 15)) + rng.normal(0, 0.002, (len(hours), 15))
    result = sw.detect(values, times=ONSET + hours * HOUR)
    assert (result.verdict, result.excursions) == ("no change", ())
    assert "recent" not in [note.kind for note in result.notes]


def test_weather_that_moves_in_fits_is_no_change():
    rng = np.random.default_rng(0)
    weather = np.repeat(rng.normal(0, 3, 76), 96)[:7224]
    values = np.outer(weather, rng.normal(size=12)) + rng.normal(0, 0.3, (7224, 12))
    assert sw.detect(values, times=ONSET + np.arange(7224) * HOUR).verdict == "no change"


@pytest.mark.parametrize("rows", [1, 5, 72, 300])
def test_too_little_data_is_inconclusive(rows):
    values, times = readings()
    result = sw.detect(values[:rows], times=times[:rows])
    assert (result.verdict, result.alarm) == ("inconclusive", False)


def test_units_do_not_matter():
    values, times = readings(0.01, HOSTILE, seed=2)
    plain, scaled = (
        sw.detect(values * scale + 7 * scale, times=times).changes
        for scale in (1.0, 10.0 ** np.arange(-7, 8))
    )
    assert [change.row for change in plain] == [change.row for change in scaled] != []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"false_alarm_rate": 0}, "false_alarm_rate"),
        ({"events": [("2011-02-01", "nobody")]}, "nobody"),
        ({"events": [100]}, "must be a date"),
        ({"events": "last week"}, "last week"),
    ],
)
def test_bad_options_name_their_cause(options, cause):
    with pytest.raises(sw.InputError, match=cause):
        sw.detect(bridge(weeks=5), **options)


def test_an_event_outside_the_record_is_noted():
    notes = sw.detect(bridge(weeks=5), events="2032-02-14").notes
    assert [note.kind for note in notes] == ["event"]


def test_a_transposed_array_is_refused():
    with pytest.raises(sw.InputError, match="transpose"):
        sw.detect(bridge().values.T)


@pytest.mark.compiled
@pytest.mark.parametrize("seed", [57, 160])
def test_a_dead_sensor_does_not_bear_out_a_turn_of_the_weather(seed):
    # In these records one sensor shows a front during an outage as a step, after another has died.
    assert not sw.detect(bridge(0.0, HOSTILE, seed=seed)).alarm
