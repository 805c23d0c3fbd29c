import re

import numpy as np
import pandas as pd
import polars as pl
import pytest

from spanwatch import InputError
from spanwatch.core.arrays import as_floats, read_only
from spanwatch.core.codes import as_categories, to_codes


def test_a_ready_array_is_not_copied_and_stays_writable():
    array = np.ones((3, 2))
    view = read_only(as_floats(array, "x", ndim=2))
    assert np.shares_memory(view, array)
    assert (array.flags.writeable, view.flags.writeable) == (True, False)


def test_a_mask_hides_even_an_infinity():
    masked = np.ma.masked_invalid([1.0, np.inf])
    np.testing.assert_array_equal(as_floats(masked, "x", ndim=1, missing=True), [1, np.nan])
    assert masked.data[1] == np.inf


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, 2], "x must have 2 dimensions; got shape (2,)"),
        (np.empty((0, 3)), "x is empty"),
        ([[1, 2], [3]], "x is not a rectangular array"),
        ([["1", "2"]], "x must hold real numbers"),
        ([[1j]], "x must hold real numbers"),
        ([[10**400]], "x must hold real numbers"),
        (pd.DataFrame({"a": [1], "b": ["north"]}), "x must hold real numbers"),
        (pl.DataFrame({"a": [1], "b": ["north"]}), "x must hold real numbers"),
        ([[1, np.inf]], "x[0, 1] is infinite"),
        (pl.DataFrame({"a": [1, None]}), "x[1, 0] is missing"),
    ],
)
def test_a_refusal_names_the_cause_and_the_place(data, message):
    with pytest.raises(InputError, match=re.escape(message)):
        as_floats(data, "x", ndim=2)


@pytest.mark.parametrize(
    "values",
    [[7, -1, 7], [0.5, 2.0, 0.5], ["b", "a", "b"], np.array(["b", 1, "b"], object)],
)
def test_codes_are_equal_exactly_where_the_values_are(values):
    first, second, third = to_codes(as_categories(values, "x", ndim=(1,)))
    assert first == third != second


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT])
def test_a_missing_category_is_refused(blank):
    with pytest.raises(InputError, match=r"x\[1\] is missing"):
        as_categories(np.array(["a", blank], object), "x", ndim=(1,))
