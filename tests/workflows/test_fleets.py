import json
import os
import signal
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import spanwatch as sw
from spanwatch.workflows.dispatch import dask_executor, killed_worker, on_executor


def write_structure(path, seed):
    """Sixty days of three sensors, of which those with an odd seed step on day 30."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(360, 3)) + 5 * rng.normal(size=(360, 1))
    values[180:, :2] += seed % 2 * np.array([8, -8])
    times = np.datetime64("2024-01-01", "us") + np.arange(360) * np.timedelta64(4, "h")
    frame = pl.DataFrame({"time": times, **{f"disp_{i}": values[:, i] for i in range(3)}})
    frame.write_parquet(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    for seed in range(200):
        write_structure(folder / f"{seed:03}.parquet", seed)
    return folder


def on_threads(structures, **options):
    with ThreadPoolExecutor(1) as executor:
        return sw.fleet(structures, executor, **options)


@pytest.fixture(scope="module")
def files(folder):
    return {path.stem: path for path in sorted(folder.iterdir())}


@pytest.fixture(scope="module")
def expected(files):
    return on_threads(files).to_dict()["rows"]


@dataclass
class Deadly:
    """A record whose first reader is killed halfway through its work."""

    record: sw.Record
    graves: Path

    def __post_init__(self):
        vars(self).update(
            {name: getattr(self.record, name) for name in ("names", "units", "roles", "notes")}
        )

    def chunks(self):
        if not any(self.graves.iterdir()):
            (self.graves / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return self.record.chunks()


def with_a_death(files, graves):
    middle = list(files)[len(files) // 2]
    return {**files, middle: Deadly(sw.read_record(files[middle]), graves)}


def test_rows_are_detects_results_and_a_bad_file_fails_alone(folder, tmp_path):
    (tmp_path / "broken.parquet").write_text("not a record")
    (tmp_path / "notes.md").write_text("not a structure")
    found = on_threads([folder / "00[01].parquet", tmp_path, tmp_path / "absent.csv"])
    assert [row.verdict for row in found.rows] == ["no change", "changed", "failed", "failed"]
    assert (found.alarm, found.counts) == (True, {"no change": 1, "changed": 1, "failed": 2})
    assert found.rows[1].onset == np.datetime64("2024-01-31")
    assert found.rows[1].detection == sw.detect(sw.read_record(folder / "001.parquet")).to_dict()
    assert "broken.parquet" in found.rows[2].error
    assert json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.compiled
def test_200_structures_survive_the_death_of_a_local_worker(files, expected, tmp_path):
    found = sw.fleet(with_a_death(files, tmp_path), workers=2)
    assert len(list(tmp_path.iterdir())) == 1
    assert found.to_dict()["rows"] == expected
    assert found.counts["changed"] >= 100


@pytest.mark.compiled
def test_200_structures_survive_the_death_of_a_dask_worker(files, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    (graves := tmp_path / "graves").mkdir()
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    ) as cluster:
        found = sw.fleet(with_a_death(files, graves), scheduler=cluster.scheduler_address)
    assert len(list(graves.iterdir())) == 1
    assert found.to_dict()["rows"] == expected


def test_a_fatal_task_spares_its_neighbours_on_a_dask_worker_with_four_threads(tmp_path):
    distributed = pytest.importorskip("distributed")
    tasks = [partial(os._exit, 1), *[partial(time.sleep, 0.3)] * 3]
    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=4,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 0},
            local_directory=tmp_path,
        ) as cluster,
        dask_executor(cluster.scheduler_address) as executor,
    ):
        outcomes = dict(on_executor(tasks, executor, processes=1))
    assert killed_worker(outcomes.pop(0))
    assert outcomes == {1: None, 2: None, 3: None}


def test_a_panic_in_polars_fails_one_row(files):
    def panic():
        raise pl.exceptions.PanicException("unexpected time zone")

    record = sw.read_record(files["000"])
    bad = SimpleNamespace(names=record.names, units=record.units, roles=(), notes=(), chunks=panic)
    found = on_threads({"bad": bad, "good": record})
    assert [row.verdict for row in found.rows] == ["failed", "no change"]
    assert "unexpected time zone" in found.rows[0].error


def test_a_task_that_kills_every_worker_fails_alone_even_on_the_callers_pool():
    tasks = [partial(abs, -1), partial(os._exit, 1), partial(abs, -2), partial(int, "x")]
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        outcomes = dict(on_executor(tasks, executor, processes=2))
    assert (outcomes[0], outcomes[2]) == (1, 2)
    assert isinstance(outcomes[1], BrokenExecutor)
    assert isinstance(outcomes[3], ValueError)


def test_options_reach_the_reader_and_detect(files):
    structures = {"pier": [files["000"]], "deck": sw.read_record(files["000"])}
    found = on_threads(structures, sensors=["disp_[01]"], window="2d", read={"missing": -1})
    for row in found.rows:
        assert row.detection["sensors"] == ["disp_0", "disp_1"]
        assert row.detection["clusters"]["window"] == "2 days"


@pytest.mark.parametrize(
    ("structures", "options", "message"),
    [
        ([], {}, "no structures"),
        ("a.csv", {"sensor": "x"}, "'sensor'"),
        ("a.csv", {"workers": 0}, "workers"),
    ],
)
def test_bad_requests_are_refused_at_once(structures, options, message):
    with pytest.raises(sw.InputError, match=message):
        sw.fleet(structures, **options)
