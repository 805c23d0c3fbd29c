import pytest

from spanwatch.core.listings import split_names

NAMES = ["a", "b", "Temp", "Temp, °C (LGR 1, SEN 2)", "dew, Temp", "RH, %"]


@pytest.mark.parametrize(
    ("listings", "expected"),
    [
        (["a,b"], ["a", "b"]),
        (["a, b,", "Temp"], ["a", "b", "Temp"]),
        (["a,Temp, °C (LGR 1, SEN 2),RH, %"], ["a", "Temp, °C (LGR 1, SEN 2)", "RH, %"]),
        (["rh, %,b"], ["rh, %", "b"]),
        (["RH, *,a"], ["RH, *", "a"]),
        (["d*,T*"], ["d*", "T*"]),
        (["unknown,a"], ["unknown", "a"]),
    ],
)
def test_commas_part_names_but_never_cut_one(listings, expected):
    assert list(split_names(listings, NAMES)) == expected
