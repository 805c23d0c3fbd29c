"""A small record, and ways to write it down."""

from datetime import datetime, timedelta

import numpy as np

NAMES = ("north", "south")
ISO = "%Y-%m-%d %H:%M:%S"


def stamps(rows=60, step=timedelta(hours=7), start=datetime(2021, 3, 5, 6, 30)):
    return [start + row * step for row in range(rows)]


def readings(rows=60, columns=2, seed=0):
    levels = 1000.0 * np.arange(columns)
    return np.random.default_rng(seed).normal(levels, 1 + levels / 3, (rows, columns)).round(2)


TIMES, VALUES = stamps(), readings()


def lines(times=TIMES, values=VALUES, names=NAMES, stamp=ISO, number="{:.2f}".format, sep=","):
    """A header and a line for each row. `stamp` is a format or a function."""
    spell = stamp if callable(stamp) else lambda time: time.strftime(stamp)
    rows = ([spell(time), *map(number, row)] for time, row in zip(times, values, strict=True))
    return [sep.join(cells) for cells in (["time", *names], *rows)]


def save(path, lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(line + end for line in lines).encode())
    return path


def assert_holds(record, times=TIMES, values=VALUES, names=NAMES):
    assert record.names == tuple(names)
    np.testing.assert_array_equal(record.times, np.array(times, "datetime64[us]"))
    np.testing.assert_array_equal(record.values, values)


def notes_of(record, kind):
    return [note for note in record.notes if note.kind == kind]
