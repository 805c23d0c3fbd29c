import math
import threading

import pytest

import spanwatch as sw
from spanwatch.core import groups, threads
from spanwatch.core.threads import run_blocks, worker_count


@pytest.mark.parametrize("workers", [1, 3, None])
def test_outputs_keep_the_order_of_the_blocks_and_no_thread_remains(workers):
    before = threading.enumerate()
    assert run_blocks(str, range(50), workers) == list(map(str, range(50)))
    assert run_blocks(str, [], workers) == []
    assert set(threading.enumerate()) <= set(before)


def test_a_failure_in_another_thread_reaches_the_caller():
    both, caller = threading.Barrier(2, timeout=60), threading.current_thread()

    def task(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise KeyError("elsewhere")

    with pytest.raises(KeyError, match="elsewhere"):
        run_blocks(task, range(2), 2)


def test_ctrl_c_does_not_wait_for_a_thread_that_is_stuck(monkeypatch):
    monkeypatch.setattr(threads, "_GRACE_SECONDS", 0)
    both, caller = threading.Barrier(2, timeout=60), threading.current_thread()
    released, finished = threading.Event(), []

    def task(block):
        both.wait()
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        released.wait(60)
        finished.append(block)

    with pytest.raises(KeyboardInterrupt):
        run_blocks(task, range(2), 2)
    assert not finished
    released.set()


def test_progress_goes_to_the_listener_while_it_listens():
    heard = []
    with sw.on_progress(lambda *news: heard.append(news)):
        run_blocks(str, range(2), 1, "stage")
    run_blocks(str, range(2), 1, "unheard")
    assert set(heard) == {("stage", 1, 2), ("stage", 2, 2)}


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2"])
def test_odd_worker_counts_are_refused(workers):
    with pytest.raises(sw.InputError, match=f"got {workers!r}"):
        worker_count(workers)


@pytest.mark.parametrize(
    ("own", "files", "quota"),
    [
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "50000 100000"}, 1),
        ("3:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": "300", "cpu/cpu.cfs_period_us": "100"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, math.inf),
    ],
)
def test_the_default_heeds_a_cpu_quota(tmp_path, monkeypatch, own, files, quota):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(groups, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(groups, "_ROOT", tmp_path)
    monkeypatch.setattr(threads, "_container_quota", threads._container_quota.__wrapped__)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert worker_count(None) == min(quota, 64)
