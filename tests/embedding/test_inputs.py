import inspect
import json
import pickle
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest

import spanwatch as sw
from tests.embedding.calls import (
    CALLS,
    FORMS,
    READINGS,
    TIMES,
    as_pandas,
    as_polars,
    call,
    contents,
)

pytestmark = pytest.mark.filterwarnings("error")

TAKE_NO_ARRAY = {
    *("on_progress", "warm_up", "read_record", "scan_record", "read_survey", "read_surveys"),
    *("broken_stick", "choose_columns", "screen", "select", "pair_modes"),
    *("read_intervals", "compare_generated", "interval_classes"),
    *("place_sensors", "assess_sensors", "read_structure", "read_members", "read_config"),
    *("as_erected", "frame", "tower", "truss"),
    *("bridge", "bridge_members", "as_built", "drifted", "measured"),
}


@cache
def expected(name):
    return contents(call(name))


def test_the_table_holds_every_public_function():
    packages = sw, sw.symbolic, sw.rough, sw.static, sw.modal, sw.simulate
    public = {
        name
        for package in packages
        for name in package.__all__
        if inspect.isfunction(getattr(package, name))
    }
    assert public - set(CALLS) == TAKE_NO_ARRAY


@pytest.mark.parametrize("name", CALLS)
def test_every_form_gives_the_same_answer_and_is_left_alone(name):
    function, *arrays = CALLS[name]
    for label, form in FORMS.items():
        given = [form(array) for array in arrays]
        assert contents(function(*given)) == expected(name), label
        for after, array in zip(given, arrays, strict=True):
            np.testing.assert_array_equal(np.asarray(after, array.dtype), array, label)
            if isinstance(after, np.ndarray):
                assert after.flags.writeable == form(array).flags.writeable, label


def outcome(function, arguments):
    try:
        return contents(function(*arguments))
    except sw.InputError:
        return "refused"


def with_a_hole(array):
    """One value hidden in each way that a container has. The first way is NaN, if there is one."""
    hole = np.zeros(array.shape, bool)
    hole.flat[array.size // 2] = True
    blank = {"f": np.nan, "M": np.datetime64("NaT", "us")}.get(array.dtype.kind)
    cells = np.where(hole, None, array.astype(object))
    if blank is not None:
        yield np.where(hole, blank, array)
    yield np.ma.array(array, mask=hole)
    yield as_pandas(array).convert_dtypes().mask(hole)
    yield (
        pl.Series(cells.tolist())
        if array.ndim == 1
        else pl.DataFrame(cells.tolist(), as_polars(array).schema, orient="row")
    )


@pytest.mark.parametrize("name", CALLS)
def test_a_mask_or_a_null_means_missing(name):
    function, *arrays = CALLS[name]
    for place, array in enumerate(arrays):
        outcomes = [
            outcome(function, [*arrays[:place], holed, *arrays[place + 1 :]])
            for holed in with_a_hole(array)
        ]
        wanted = outcomes[0] if array.dtype.kind in "fM" else "refused"
        assert [found == wanted for found in outcomes] == [True] * len(outcomes), place


@pytest.mark.parametrize("name", CALLS)
def test_results_pickle_and_are_strict_json(name):
    returned = call(name)
    assert contents(pickle.loads(pickle.dumps(returned))) == contents(returned)
    for result in returned if isinstance(returned, tuple) else [returned]:
        if hasattr(result, "to_dict"):
            plain = result.to_dict()
            assert json.loads(json.dumps(plain, allow_nan=False)) == plain
            assert len(repr(result)) < 10_000


def test_a_frame_brings_its_own_clock_in_any_zone():
    index = pd.DatetimeIndex(TIMES, tz="UTC").tz_convert("Asia/Kolkata")
    zoned = (
        pl.Series("time", TIMES).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata")
    )
    frames = as_pandas(READINGS).set_index(index), as_polars(READINGS).with_columns(zoned)
    for frame in (*frames, frames[1].lazy()):
        assert contents(sw.Record(frame)) == expected("Record")


def test_a_monitor_and_an_error_pickle():
    monitor = sw.Monitor(["a", "b", "c", "d"])
    monitor.update(READINGS[:100], times=TIMES[:100])
    assert contents(pickle.loads(pickle.dumps(monitor)).result()) == contents(monitor.result())
    assert str(pickle.loads(pickle.dumps(sw.InputError("why")))) == "why"
