"""Time each command from an empty compile cache and from a full one, and print a Markdown table.

Exits with status 1 if a warm `detect` takes over twice as long as importing its heavy peers.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.speed import duration, times

BASELINE = "import numba, polars, scipy.stats"
MOST_RATIO = 2.0
TARGET = "detect bridge.csv"
INPUTS = (
    "simulate bridge.csv --loss 0.01",
    "simulate before.csv --spans 15,20,15",
    "simulate after.csv --spans 15,20,15 --loss 0.2 --at 24.25 --seed 1",
)
COMMANDS = (
    "--help",
    "simulate new.csv --force",
    "demo",
    TARGET,
    "detect bridge.csv --report bridge.html",
    "monitor bridge.state bridge.csv",
    "locate before.csv after.csv --spans 15,20,15",
    "compare --trials 20 --sizes 0.01",
    "fleet bridge.csv",
)


def seconds(arguments: list[str], folder: Path, cache: Path | None = None) -> float:
    """The wall time of a new interpreter. Without `cache`, Numba uses its usual one."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    start = perf_counter()
    subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
    return perf_counter() - start


def spanwatch(command: str) -> list[str]:
    return ["-m", "spanwatch", *command.split()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="time only the commands that hold one of these")
    parser.add_argument("--repeats", type=int, default=3, help="warm runs; the quickest counts")
    parser.add_argument("--warm-only", action="store_true", help="skip the cold runs")
    options = parser.parse_args()
    chosen = [line for line in COMMANDS if any(word in line for word in options.words or [""])]
    warm = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for command in INPUTS:
            seconds(spanwatch(command), folder)
        baseline = min(seconds(["-c", BASELINE], folder) for _ in range(options.repeats))
        print("| Command | Cold | Warm | Warm, over the imports |\n|---|--:|--:|--:|")
        print(f'| `python -c "{BASELINE}"` | | {duration(baseline)} | {times(1)} |')
        for number, command in enumerate(chosen):
            cache = None if options.warm_only else folder / f"cache {number}"
            cold = duration(seconds(spanwatch(command), folder, cache)) if cache else ""
            runs = [seconds(spanwatch(command), folder, cache) for _ in range(options.repeats)]
            warm[command] = min(runs)
            cells = cold, duration(warm[command]), times(warm[command] / baseline)
            print(f"| `spanwatch {command}` | {' | '.join(cells)} |", flush=True)
    return int(warm.get(TARGET, 0) > MOST_RATIO * baseline)


if __name__ == "__main__":
    sys.exit(main())
