from pathlib import Path

import numpy as np
import pytest

import spanwatch as sw
from spanwatch.static.monitor import readings

pytestmark = pytest.mark.compiled
DAY = np.timedelta64(1, "D")
START = np.datetime64("2020-01-01")
NAMES = ("a", "b")
MEMBERS = {"left": {"a": 1.0, "b": 0.5}, "right": {"a": 0.2, "b": 1.0}}


def noise(days, seed=0):
    return 0.01 * np.random.default_rng(seed).normal(size=(days, 2))


def feed(monitor, values, first=0, stride=1):
    """The news, by the day on which it came."""
    times = START + np.arange(len(values)) * DAY
    return [
        (day, change)
        for day in range(first, len(values), stride)
        for change in monitor.update(values[day : day + stride], times[day : day + stride])
    ]


def told(monitor, kind="limit"):
    return [one.message for one in monitor.history if one.kind == kind]


def reloaded(monitor, tmp_path):
    monitor.save(tmp_path / "state", overwrite=True)
    return sw.Monitor.load(tmp_path / "state")


@pytest.mark.parametrize("day", [0, 3, 43])
def test_a_breach_is_told_at_once_and_only_once(day, tmp_path):
    values = noise(day + 4)
    values[day:, 0] += 0.04 if day > 20 else 1.0  # Too small to stir a look.
    limit = values[day:, 0].min() - 1e-6
    values[:day, 0] = values[:day, 0].clip(max=limit - 1e-3)
    monitor = sw.Monitor(NAMES, limits={"a": sw.Limit(high=limit)})
    feed(monitor, values[:day], stride=50)
    assert not told(monitor)
    feed(monitor, values[: day + 1], day)
    assert len(told(monitor)) == 1
    monitor = reloaded(monitor, tmp_path)
    feed(monitor, values, day + 1)
    result = monitor.result()
    assert (len(told(monitor)), result.alarm, result.verdict) == (1, True, "changed")
    (breach,) = result.breaches
    assert (breach.start, breach.row, breach.ongoing) == (START + day * DAY, day, True)


def test_a_dismissed_breach_ends_the_alarm_until_the_next_reading_past_the_limit(tmp_path):
    values = noise(12)
    values[5:, 1] -= 1
    monitor = sw.Monitor(NAMES, limits=sw.Limit(low=-0.5))
    feed(monitor, values[:8])
    with pytest.raises(sw.InputError, match="'a' has passed no limit"):
        monitor.dismiss("a", "inspected")
    monitor.dismiss("b", "inspected")
    monitor = reloaded(monitor, tmp_path)
    assert monitor.result().verdict == "inconclusive"
    feed(monitor, values, 8)
    assert (len(told(monitor)), monitor.result().alarm) == (2, True)


def test_a_breach_outlives_its_readings(monkeypatch):
    monkeypatch.setattr(readings, "MOST_RAW_ROWS", 200)
    values, times = noise(1000), START + np.arange(1000) * np.timedelta64(1, "m")
    values[100, 0] = 2.0
    for stride in (150, 1000):
        monitor = sw.Monitor(NAMES, limits=sw.Limit(high=1))
        for row in range(0, 1000, stride):
            monitor.update(values[row : row + stride], times[row : row + stride])
        assert monitor.readings.values.max() < 1
        assert [(one.start, one.peak) for one in monitor.result().breaches] == [(times[100], 2.0)]
        assert len(told(monitor)) == 1


def test_small_steps_are_no_news_until_they_add_up(tmp_path):
    values = noise(210)
    for day in (60, 120, 180):
        values[day:, 0] += 0.2
    monitor = sw.Monitor(NAMES, tolerance=0.5)
    assert not feed(monitor, values[:180], stride=30)
    assert [one.tolerated for one in monitor.changes] == [True, True]
    assert not monitor.history
    assert not monitor.result().alarm
    monitor = reloaded(monitor, tmp_path)
    (day, change), *_ = feed(monitor, values, 180, 5)
    assert (day, change.row, monitor.result().alarm) == (180, 180, True)
    assert not monitor.configure(tolerance=2)
    assert not monitor.result().alarm
    assert [one.id for one in monitor.configure(tolerance={})] == [1, 2, 3]


def test_criteria_follow_the_columns(tmp_path):
    given = {"limits": {"*": sw.Limit(high=1), "a": sw.Limit(rate=2)}, "members": MEMBERS}
    monitor = sw.Monitor(NAMES, tolerance={"a": 0.1}, reference=(None, "2020-01-05"), **given)
    feed(monitor, noise(30), stride=30)
    assert "reference" in [note.kind for note in monitor.result().notes]
    monitor = reloaded(monitor, tmp_path)
    monitor.configure(**given)
    assert not monitor.history
    monitor.rename("a", "crack")
    monitor.add("c")
    high = sw.Limit(high=1)
    assert monitor.limits == {"crack": sw.Limit(high=1, rate=2), "b": high, "c": high}
    assert monitor.tolerance == {"crack": 0.1}
    assert monitor.members["left"] == {"crack": 1.0, "b": 0.5}
    monitor.configure(limits={"crack": monitor.limits["crack"], "b": sw.Limit(low=-3)})
    assert told(monitor, "correction")[-1] == (
        "the limit of c is now none; the limit of b is now low -3"
    )
    with pytest.raises(sw.InputError, match="no column matches 'a'"):
        monitor.configure(limits={"a": high})


def test_a_forecast_is_told_when_it_comes_and_as_it_draws_near():
    values = noise(390)
    values[:, 0] += np.arange(390) / 400
    monitor = sw.Monitor(NAMES, limits={"a": sw.Limit(high=1.1)})
    feed(monitor, values[:240], stride=240)
    feed(monitor, values[:300], 240, 30)
    assert len(told(monitor, "forecast")) == 1
    feed(monitor, values, 300, 30)
    assert len(told(monitor, "forecast")) == 2


def test_a_version_2_state_opens_whole():
    monitor = sw.Monitor.load(Path(__file__).with_name("version_2.state"))
    assert [one.status for one in monitor.changes] == ["confirmed", "withdrawn", "provisional"]
    assert (len(monitor.history), len(monitor.unsent), len(monitor.readings)) == (7, 3, 130)
    assert (monitor.limits, monitor.result().events[0].label) == ({}, "painted")


@pytest.mark.parametrize("version", [3, 4])
def test_a_state_with_rules_opens_whole(version):
    monitor = sw.Monitor.load(Path(__file__).with_name(f"version_{version}.state"))
    assert (monitor.tolerance, monitor.members) == ({"a": 0.1, "b": 0.1}, MEMBERS)
    assert monitor.limits == {"a": sw.Limit(high=0.5)}
    assert monitor.reference == (None, np.datetime64("2020-02-10"))
    assert [one.row for one in monitor.breaches] == [60]
    (change,) = monitor.changes
    assert change.members[0].name == "left"
    assert np.isnan([one.size for one in change.members if one.kind == "none"]).all()
    history = monitor.history
    assert not monitor.look()
    assert monitor.history == history


def test_several_columns_are_added_at_once_or_not_at_all():
    monitor = sw.Monitor("a")
    monitor.add(["b", "c"])
    with pytest.raises(sw.InputError):
        monitor.add(["d", "a"])
    assert monitor.names == ("a", "b", "c")
