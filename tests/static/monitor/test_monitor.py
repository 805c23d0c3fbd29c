import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spanwatch as sw
from spanwatch.simulate import Loss, Nuisances, bridge
from spanwatch.static.monitor import readings

pytestmark = pytest.mark.compiled
DAY = np.timedelta64(1, "D")
LOSS = Loss(0.02, "2011-03-10")
DECK = slice(7)  # The levels of the deck alone, for tests that look every day.


@pytest.fixture(scope="module")
def damaged():
    return bridge(LOSS, Nuisances(wander=0.3, spikes=0.002), weeks=13)


def fed(monitor, record, rows):
    return monitor.update(record.values[rows], times=record.times[rows])


def content(monitor, tmp_path):
    monitor.save(tmp_path / "copy", overwrite=True)
    return (tmp_path / "copy").read_bytes()


def test_a_loss_is_told_once_as_provisional_and_once_as_confirmed(damaged):
    damaged = sw.Record(damaged.values[:, DECK], damaged.times, damaged.names[DECK])
    monitor = sw.Monitor(damaged.names)
    assert monitor.result().verdict == "inconclusive"
    fed(monitor, damaged, slice(30 * 24))
    days = range(30, 82)
    news = [
        (day, one) for day in days for one in fed(monitor, damaged, slice(24 * day, 24 * day + 24))
    ]
    assert [(one.id, one.status) for _, one in news] == [(1, "provisional"), (1, "confirmed")]
    assert news[0][0] - 58 <= 5
    assert 14 < news[1][0] - 58 <= 21
    assert abs(news[1][1].onset - np.datetime64(LOSS.onset)) <= DAY
    assert monitor.result().verdict == "changed"


def daily(monitor, values, times):
    starts = np.unique(times.astype("datetime64[D]"), return_index=True)[1][1:]
    days = zip(np.split(values, starts), np.split(times, starts), strict=True)
    return [one for day in days for one in monitor.update(*day)]


def test_a_frost_is_withdrawn():
    record = bridge(weeks=14, step_hours=3)
    values = record.values[:, DECK].copy()
    values[60 * 8 : 74 * 8] += 2 * LOSS.shift[DECK]
    monitor = sw.Monitor(record.names[DECK])
    monitor.update(values[:440], record.times[:440])
    news = daily(monitor, values[440:], record.times[440:])
    assert [one.status for one in news] == ["provisional", "withdrawn"]
    assert monitor.result().verdict == "no change"


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_any_split_order_repeats_and_saves_give_the_same_readings_and_changes(
    tmp_path_factory, seed
):
    rng, path = np.random.default_rng(seed), tmp_path_factory.mktemp("split") / "state"
    values, names = rng.normal(size=(400, 3)), np.array(["a", "b", "c"])
    values[240:, 1] += 40
    values[rng.random(values.shape) < 0.05] = np.nan
    times = np.datetime64("2020-01-01T00") + 6 * np.arange(400)
    times[100] = times[99]  # Two readings at one stamp.
    whole, monitor = sw.Monitor(names), sw.Monitor(names)
    whole.update(values, times)
    periods = np.split(np.arange(400), np.sort(rng.choice(np.arange(1, 400), 4, replace=False)))
    pieces = [(rows, part) for rows in periods for part in np.split(rng.permutation(3), [1])]
    for piece in rng.permutation([*range(len(pieces)), *rng.integers(len(pieces), size=3)]):
        rows, columns = pieces[piece]
        monitor.update(sw.Record(values[np.ix_(rows, columns)], times[rows], names[columns]))
        monitor.save(path)
        monitor = sw.Monitor.load(path)
    np.testing.assert_array_equal(monitor.readings.values, whole.readings.values)
    np.testing.assert_array_equal(monitor.readings.times, whole.readings.times)
    found = [
        [(one.onset, one.sensors) for one in result.changes if one.status != "withdrawn"]
        for result in (
            monitor.result(),
            whole.result(),
            sw.detect(values, times=times, names=names),
        )
    ]
    assert found[0] == found[1] == found[2] != []


def test_resent_rows_count_once(damaged):
    monitor = sw.Monitor(damaged.names)
    for rows in (slice(24), slice(10, 24), slice(35, 40), slice(24, 38), slice(5)):
        fed(monitor, damaged, rows)
    np.testing.assert_array_equal(monitor.readings.values, damaged.values[:40])


@pytest.mark.parametrize("growth", [lambda days: 0.5 * days, lambda days: np.expm1(days / 12)])
def test_movement_that_goes_on_is_one_standing_change(growth):
    values = np.random.default_rng(3).normal(size=(230, 2))
    values[:, 0] += growth((np.arange(230) - 130).clip(0))
    times, monitor = np.datetime64("2020-01-01") + np.arange(230), sw.Monitor(["a", "b"])
    monitor.update(values[:125], times[:125])
    news = daily(monitor, values[125:], times[125:])
    assert [(one.id, one.status) for one in news if one.status != "provisional"] == [
        (1, "confirmed")
    ]
    (change,) = monitor.result().changes
    assert change.shift["a"] == pytest.approx(growth(99), rel=0.3)
    assert change.rate["a"] > 0
    assert any("has grown" in entry.message for entry in monitor.history)


def test_a_row_from_the_far_future_does_not_blind_the_monitor(damaged):
    monitor = sw.Monitor(damaged.names)
    fed(monitor, damaged, slice(240))
    monitor.update(damaged.values[0], times="2099-01-01")
    assert [one.status for one in fed(monitor, damaged, slice(240, None))][-1] == "confirmed"


def test_a_sensor_that_sticks_or_writes_a_code_is_never_confirmed():
    record = bridge(weeks=22)
    values = record.values.copy()
    values[1200:, 2], values[1500:2200, 8] = values[1200, 2], -9999
    news = sw.Monitor(record.names).update(values, record.times)
    assert "confirmed" not in [one.status for one in news]


def test_declaring_an_event_withdraws_its_change(damaged):
    monitor = sw.Monitor(damaged.names)
    assert [one.status for one in fed(monitor, damaged, slice(64 * 24))] == ["provisional"]
    news = monitor.declare(sw.Event(LOSS.onset, label="stay re-tensioned"))
    assert [one.status for one in news] == ["withdrawn"]
    assert fed(monitor, damaged, slice(64 * 24, None)) == []


def test_ten_years_are_kept():
    values = np.random.default_rng(0).normal(size=4000)
    monitor = sw.Monitor("a")
    monitor.update(values, np.datetime64("2000-01-01") + np.arange(4000) * DAY)
    np.testing.assert_array_equal(monitor.readings.values[:, 0], values[-3660:])


def test_old_dense_rows_become_hourly_means_and_still_take_a_backfill(monkeypatch):
    monkeypatch.setattr(readings, "MOST_RAW_ROWS", 600)
    values = np.random.default_rng(0).random((3000, 2))
    times, monitor = np.datetime64("2020-01-01T00:00") + np.arange(3000), sw.Monitor(["a", "b"])
    monitor.update(sw.Record(values[:, 0], times, "a"))
    for _ in range(2):
        monitor.update(values, times)
    stored = monitor.readings.values
    np.testing.assert_allclose(stored[:45], values[:2700].reshape(45, 60, 2).mean(axis=1))
    np.testing.assert_array_equal(stored[45:], values[2700:])


def test_a_failed_update_leaves_the_monitor_as_it_was(damaged, tmp_path):
    monitor = sw.Monitor(damaged.names)
    before = content(monitor, tmp_path)

    def interrupt(stage, done, total):
        if stage == "Screening":
            raise KeyboardInterrupt

    with sw.on_progress(interrupt), pytest.raises(KeyboardInterrupt):
        monitor.update(damaged)
    with pytest.raises(sw.InputError, match="needs times"):
        monitor.update(damaged.values)
    assert content(monitor, tmp_path) == before


def test_a_second_writer_is_refused_and_loses_nothing(damaged, tmp_path):
    path = tmp_path / "state"
    sw.Monitor(damaged.names).save(path)
    first, second = sw.Monitor.load(path), sw.Monitor.load(path)
    fed(first, damaged, slice(30))
    first.save(path)
    for other in (second, sw.Monitor(["new"])):
        with pytest.raises(sw.InputError, match="another writer"):
            other.save(path)
    with sw.Monitor.locked(path), ThreadPoolExecutor() as pool:
        first.save(path)
        assert "in use" in str(pool.submit(first.save, path).exception())
    assert sw.Monitor.load(path).result().rows == 30


def test_a_damaged_file_is_refused_or_read_whole(damaged, tmp_path):
    monitor, path = sw.Monitor(damaged.names), tmp_path / "state"
    fed(monitor, damaged, slice(30))
    good = content(monitor, tmp_path)
    flips = [good[:at] + bytes([good[at] ^ 255]) + good[at + 1 :] for at in range(0, len(good), 53)]
    refused = 0
    for bad in (b"", good[: len(good) // 2], b"time,a\n", *flips):
        path.write_bytes(bad)
        try:
            assert content(sw.Monitor.load(path), tmp_path) == good
        except sw.InputError:
            refused += 1
        assert path.read_bytes() == bad
    assert refused > len(flips) / 2


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_during_a_save_loses_nothing_saved_before(damaged, tmp_path):
    monitor, path = sw.Monitor(damaged.names), tmp_path / "state"
    fed(monitor, damaged, slice(10))
    monitor.save(path)
    program = (
        "import os, sys, spanwatch as sw\n"
        "monitor = sw.Monitor.load(sys.argv[1])\n"
        "monitor.update([1.0] * 15, times='2011-01-11T20:00')\n"
        "os.fsync = lambda _: os.kill(os.getpid(), 9)\n"
        "monitor.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    monitor = sw.Monitor.load(path)
    assert monitor.result().rows == 10
    monitor.save(path)


def test_a_version_1_state_opens_whole_and_carries_on():
    monitor = sw.Monitor.load(Path(__file__).with_name("version_1.state"))
    assert (monitor.names, monitor.loads) == (("heat", "a", "b"), ("heat",))
    (change,) = monitor.changes
    assert (change.status, change.sensors, change.row) == ("provisional", ("a",), 60)
    result = monitor.result()
    assert (result.rows, result.events[0].label, result.units["a"]) == (66, "painted", "mm")
    assert len(np.unique(monitor.readings.times.astype("datetime64[D]"))) == 66
    values = np.random.default_rng(1).normal(size=(25, 3)) + np.array([0, 20, 0])
    news = monitor.update(values, np.datetime64("2020-03-07") + np.arange(25) * DAY)
    assert [(one.id, one.status) for one in news] == [(1, "confirmed")]


@pytest.mark.parametrize("fault", [np.nan, 85.0])
def test_a_failed_thermometer_confirms_nothing(fault):
    record = bridge(weeks=18, temperatures=True)
    values = record.values.copy()
    values[1500:, 15] = fault
    news = sw.Monitor(record.names, loads="T_*").update(values, record.times)
    assert "confirmed" not in [one.status for one in news]
