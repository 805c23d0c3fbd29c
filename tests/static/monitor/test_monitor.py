import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import spanwatch as sw
from spanwatch.simulate import Loss, Nuisances, bridge

pytestmark = pytest.mark.compiled
DAY = np.timedelta64(1, "D")
LOSS = Loss(0.02, "2011-03-10")


@pytest.fixture(scope="module")
def damaged():
    return bridge(LOSS, Nuisances(wander=0.3, spikes=0.002), weeks=13)


def fed(monitor, record, rows):
    return monitor.update(record.values[rows], times=record.times[rows])


def content(monitor, tmp_path):
    monitor.save(tmp_path / "copy", overwrite=True)
    return (tmp_path / "copy").read_bytes()


def test_a_loss_is_told_once_as_provisional_and_once_as_confirmed(damaged):
    monitor = sw.Monitor(damaged.names)
    assert monitor.result().verdict == "inconclusive"
    days = range(len(damaged) // 24)
    news = [
        (day, one) for day in days for one in fed(monitor, damaged, slice(24 * day, 24 * day + 24))
    ]
    assert [(one.id, one.status) for _, one in news] == [(1, "provisional"), (1, "confirmed")]
    assert news[0][0] - 58 <= 5
    assert 14 < news[1][0] - 58 <= 21
    assert abs(news[1][1].onset - np.datetime64(LOSS.onset)) <= DAY
    assert monitor.result().verdict == "changed"


def test_a_frost_is_withdrawn():
    record = bridge(weeks=14)
    values = record.values.copy()
    values[60 * 24 : 74 * 24] += 2 * LOSS.shift
    monitor = sw.Monitor(record.names)
    assert [one.status for one in monitor.update(values, record.times)] == [
        "provisional",
        "withdrawn",
    ]
    assert monitor.result().verdict == "no change"


def test_chunks_and_reloads_change_nothing(damaged, tmp_path):
    whole = sw.Monitor(damaged.names)
    expected = [one.to_dict() for one in whole.update(damaged)]
    monitor, news = sw.Monitor(damaged.names), []
    cuts = np.sort(np.random.default_rng(0).integers(0, len(damaged), 25))
    for rows in np.split(np.arange(len(damaged)), [*cuts, cuts[-1] + 1]):
        news += fed(monitor, damaged, rows)
        monitor.save(tmp_path / "state")
        monitor = sw.Monitor.load(tmp_path / "state")
    assert [one.to_dict() for one in news] == expected != []
    assert content(monitor, tmp_path) == content(whole, tmp_path)


def test_resent_rows_count_once_and_late_rows_are_counted(damaged, tmp_path):
    once, twice = sw.Monitor(damaged.names), sw.Monitor(damaged.names)
    fed(once, damaged, slice(40))
    for rows in (slice(24), slice(10, 24), slice(35, 40), slice(24, 38)):
        fed(twice, damaged, rows)
    assert content(twice, tmp_path) == content(once, tmp_path)
    fed(twice, damaged, slice(5))
    assert [(note.kind, note.rows) for note in twice.result().notes] == [("late", 5)]
    assert twice.result().rows == 40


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
    monitor.declare(sw.Event(LOSS.onset, label="stay re-tensioned"))
    assert [one.status for one in fed(monitor, damaged, slice(64 * 24, None))] == ["withdrawn"]


def test_the_state_stays_bounded(tmp_path):
    values = np.random.default_rng(0).normal(size=(900, 2))
    times = np.datetime64("2020-01-01") + np.arange(900) * DAY
    monitor, sizes = sw.Monitor(["a", "b"]), []
    for rows in (slice(450), slice(450, None)):
        monitor.update(values[rows], times[rows])
        sizes.append(len(content(monitor, tmp_path)))
    assert sizes[1] < sizes[0] + 1000


def test_a_failed_update_leaves_the_monitor_as_it_was(damaged, tmp_path):
    monitor = sw.Monitor(damaged.names)
    before = content(monitor, tmp_path)

    def interrupt(stage, done, total):
        if done == 30:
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
