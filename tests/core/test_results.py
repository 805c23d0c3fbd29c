from dataclasses import dataclass, field

import numpy as np
import pytest

from spanwatch.core.results import Result, to_json


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        (np.array([[1.5, np.nan], [-np.inf, 0]], np.float32), [[1.5, None], [None, 0.0]]),
        (np.array(["2024-03-01", "NaT"], "datetime64[ns]"), ["2024-03-01T00:00:00", None]),
        (np.datetime64("2024-03-01T00:00:00.250", "us"), "2024-03-01T00:00:00.250"),
        (np.timedelta64(2, "m"), 120.0),
        (np.complex128(1 - 2j), [1.0, -2.0]),
        ({np.int64(3): (np.True_, range(2))}, {"3": [True, [0, 1]]}),
    ],
)
def test_values_become_plain(value, plain):
    assert repr(to_json(value)) == repr(plain)


@dataclass(frozen=True, repr=False, eq=False)
class Sample(Result):
    size: float
    table: np.ndarray
    evidence: str = field(repr=False)


def test_bulky_fields_stay_out_of_the_repr_and_the_dict():
    sample = Sample(1 / 3, np.zeros((1, 2)), "bulky")
    assert repr(sample) == "Sample(size=0.3333, table=<1×2 float64>)"
    assert sample.to_dict() == {"size": 1 / 3, "table": [[0, 0]]}
