"""Time `spanwatch detect` on 15 sensors at 1 Hz, for a tenth of the rows and for all of them.

python -m benchmarks.long_stream [--millions 50] [--folder DIR]

The Parquet files take 120 MB a million rows. Exits with status 1 past 2 GB, or if ten times the
rows take over twelve times as long.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl

ROWS_A_FILE, SENSORS = 10**6, 15


def write(folder, millions):
    """Sensors that follow a daily and a slower swing, one of which steps three fifths through."""
    rng = np.random.default_rng(0)
    gains = rng.normal(size=(2, SENSORS))
    for number in range(millions):
        seconds = number * ROWS_A_FILE + np.arange(ROWS_A_FILE)
        values = np.sin(np.outer(seconds, 2 * np.pi / 86400 / np.array([1, 9.3]))) @ gains
        values += 0.1 * rng.standard_normal(values.shape, np.float32)
        values[:, 3] += 0.05 * (seconds >= 0.6 * millions * ROWS_A_FILE)
        frame = pl.DataFrame(values, schema=[f"s{sensor}" for sensor in range(SENSORS)])
        times = np.datetime64("2020-01-01", "ms") + seconds.astype("timedelta64[s]")
        frame.insert_column(0, pl.Series("time", times))
        frame.write_parquet(folder / f"{number:03}.parquet", compression="uncompressed")


def measure(files):
    """The command's verdict, its seconds, and its peak resident gigabytes."""
    command = [sys.executable, "-m", "spanwatch", "detect", "--json", *files]
    start = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        verdict = json.load(process.stdout)["verdict"]
        usage = os.wait4(process.pid, 0)[2]
    return verdict, perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=50)
    parser.add_argument("--folder", type=Path, help="keeps the files for another run")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        if not any(folder.glob("*.parquet")):
            write(folder, options.millions)
        files = sorted(folder.glob("*.parquet"))
        measure(files[:1])  # Fills the compile cache.
        runs = {count: measure(files[:count]) for count in (len(files) // 10, len(files))}
    print("| Rows | Verdict | Time | Process peak |\n|--:|---|--:|--:|")
    for count, (verdict, seconds, peak) in runs.items():
        print(f"| {count} million | {verdict} | {seconds:.1f} s | {peak:.2f} GB |")
    (_, short, _), (_, long, peak) = runs.values()
    sys.exit(peak > 2 or long > 12 * short)


if __name__ == "__main__":
    main()
