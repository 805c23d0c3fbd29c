"""The compile cache and `warm_up`, in interpreters of their own."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import spanwatch_kernels
from spanwatch_kernels.jit import kernel

pytestmark = pytest.mark.compiled


def work_after_warming_up():
    import gc
    import itertools

    import numba
    import numpy as np
    from numba.core.event import install_recorder

    import spanwatch as sw

    def specialisations():
        kernels = (
            one for one in gc.get_objects() if type(one) is numba.core.registry.CPUDispatcher
        )
        return {(one.__name__, types) for one in kernels for types in one.signatures}

    def trees(lower, dtype, memory):
        distances = sw.interval_distances(lower, lower + 1, dtype=dtype)
        for method in sw.symbolic.METHODS:
            tree = sw.linkage(distances, method, memory=memory)
            sw.cluster_intervals(lower, lower + 1, method, memory, dtype=dtype)
        sw.cluster_intervals(lower, lower + 1, memory=memory, dtype=dtype, indexes=None)
        sw.validity(distances, sw.cut(tree, range(1, 3)))
        sw.validity(distances, rng.integers(0, len(lower) // 2 + 1, (3, len(lower))))

    def records():
        hostile = sw.simulate.bridge(0.02, sw.simulate.HOSTILE, temperatures=True)
        sw.detect(hostile, events=["2011-05-01"])
        sw.detect(hostile.values[:, 0], metric="gowda-diday", method="single")
        sw.detect(sw.simulate.bridge(weeks=1, step_hours=0.005))
        sw.detect(sw.simulate.bridge(weeks=150, step_hours=170))
        sw.detect(np.ones((3, 2)))
        monitor = sw.Monitor(hostile.names)
        monitor.update(hostile.values[:1200], times=hostile.times[:1200])
        monitor.result()

    sw.warm_up()
    # A specialisation that is loaded from the cache raises no event, but it too was missed.
    warmed, rng = specialisations(), np.random.default_rng(1)
    with install_recorder("numba:compile") as recorder:
        from tests.embedding.calls import CALLS, FORMS, LOWER, UPPER, call

        for name, form in itertools.product(CALLS, ("read-only", "Fortran", "float32", "integer")):
            call(name, FORMS[form])
        for dtype in ("float64", "float32"):
            for metric, scale in itertools.product(sw.symbolic.METRICS, ("none", "dispersion")):
                scale = None if metric in ("gowda-diday", "mahalanobis") else scale
                sw.interval_distances(LOWER, UPPER, metric, dtype, scale=scale)
                sw.interval_distances(LOWER[:2, 0], UPPER[:2, 0], metric, dtype, scale=scale)
            sw.interval_distances(LOWER, UPPER, dtype=dtype, gamma=0)
            trees(np.zeros((2, 1)), dtype, None)
            trees(rng.integers(0, 3, (400, 2)), dtype, "400kB")
            trees(1.02 ** np.arange(300), dtype, "200kB")
            trees(rng.random((700, 2)), dtype, None)
            trees(rng.random((2600, 2)), dtype, None)
        sw.reduct(rng.integers(0, 2**40, (70_000, 3)), rng.integers(0, 2, 70_000))
        sw.rough.kmeans_1d(rng.random(5000), 7)
        records()
    missed = specialisations() - warmed
    assert not missed, missed
    assert not recorder.buffer


def test_nothing_compiles_after_warm_up(run):
    run(work_after_warming_up)


def use_one_kernel(dtypes, cached):
    import numpy as np

    from spanwatch_kernels.condensed import first_invalid

    for dtype in dtypes:
        assert first_invalid(np.array([1, 2, 3, -1, 5], dtype)) == 3
    assert sum(first_invalid.stats.cache_hits.values()) >= cached


def test_four_processes_fill_an_empty_cache(start, finish, run, tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    for process in [start(use_one_kernel, order, 0, **cache) for order in ("fd", "df") * 2]:
        finish(process)
    run(use_one_kernel, "fd", 1, **cache)


def size_of_item(values):
    return values.itemsize


@pytest.fixture
def compile_anew(tmp_path, monkeypatch):
    """What a new process would get from @kernel, with a cache in `tmp_path`."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    return lambda: kernel()(size_of_item)


def test_two_writers_never_file_one_types_code_as_anothers(compile_anew, tmp_path):
    single, double = np.zeros(1, np.float32), np.zeros(1)
    compile_anew()(single)
    (index,) = tmp_path.rglob("*.nbi")
    # The second writer read the index before the first wrote it, and the first wrote it last.
    written_by_first = index.read_bytes()
    index.unlink()
    compile_anew()(double)
    index.write_bytes(written_by_first)
    later = compile_anew()
    assert (later(single), later(double)) == (4, 8)
    assert sum(later.stats.cache_hits.values()) == 1


def test_a_full_disk_costs_only_the_cache(compile_anew, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.os.replace", fail)
    assert compile_anew()(np.zeros(1)) == 8


def work_without_writing():
    import ctypes
    import os
    import sys
    from pathlib import Path

    # Give up every capability, with which root would write whatever the permissions say.
    version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_3, none) == 0
    sys.path.insert(0, str(Path("site").resolve()))
    import spanwatch as sw
    from spanwatch_kernels import trees

    for folder in (Path.home(), Path(trees.__file__).parent):
        assert not os.access(folder, os.W_OK, effective_ids=True)
    assert trees.label.stats.cache_path is None
    assert sw.cut([[0, 2, 1, 2], [1, 3, 2, 3]], 2).tolist() == [0, 1, 0]
    assert all(getattr(sw, name) for name in ("detect", "Monitor", "read_record", "warm_up"))


@pytest.mark.skipif(sys.platform != "linux", reason="drops Linux capabilities")
def test_a_read_only_install_with_no_writable_home(run, tmp_path):
    home, site = tmp_path / "home", tmp_path / "site" / "spanwatch_kernels"
    source = Path(spanwatch_kernels.__file__).parent
    shutil.copytree(source, site, ignore=shutil.ignore_patterns("__pycache__"))
    home.mkdir(0o555)
    site.chmod(0o555)
    run(work_without_writing, HOME=str(home), XDG_CACHE_HOME=str(home), NUMBA_CACHE_DIR="")
