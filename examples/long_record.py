"""Analyse a record that is never in memory whole: a Parquet file for each day of 1 Hz readings.

python examples/long_record.py [DAYS]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import spanwatch as sw

SECONDS = 86_400
START = np.datetime64("2024-01-01", "us")
RESPONSE = np.linspace(0.5, 2.0, 15)  # mm per °C, for each sensor
DAMAGE = 0.2 * np.cos(np.arange(15))  # mm


def write_day(folder: Path, day: int, damaged: bool) -> None:
    """One day as a logger might write it: temperature effects, noise and perhaps damage."""
    seconds = day * SECONDS + np.arange(SECONDS)
    days = seconds / SECONDS
    temperature = 5 * np.sin(2 * np.pi * days) + 3 * np.sin(days / 1.3) + 2 * np.sin(days / 0.7)
    noise = np.random.default_rng(day).uniform(-0.05, 0.05, (SECONDS, len(RESPONSE)))
    readings = np.outer(temperature, RESPONSE) + noise + damaged * DAMAGE
    columns = {f"disp_{n} [mm]": column for n, column in enumerate(readings.astype(np.float32).T)}
    times = START + seconds.astype("timedelta64[s]")
    pl.DataFrame({"time": times, **columns}).write_parquet(folder / f"day-{day:04}.parquet")


def main(days: int = 12) -> None:
    with TemporaryDirectory() as folder:
        for day in range(days):
            write_day(Path(folder), day, damaged=day >= days // 2)
        result = sw.detect(sw.scan_record(f"{folder}/*.parquet"))
    onset = START.astype("datetime64[D]") + np.timedelta64(days // 2, "D")
    print(f"{result.rows:,} rows; the damage began on {onset}")
    print(result.summary)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
