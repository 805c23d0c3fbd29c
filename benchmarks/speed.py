"""Time spanwatch against its peers in one run, check the answers, and print Markdown tables.

Exits with status 1 if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from math import inf
from time import perf_counter
from typing import Any, get_args

from benchmarks.harness import Case, Group, all_cases

HEADER = """\
| Work | Peer | Peer's time | Two threads | Ratio | Target | One thread | Ratio |
|---|---|--:|--:|--:|--:|--:|--:|"""


LAPS = 4


def best_time(call: Callable[[], Any], seconds: float) -> float:
    """The quickest of the calls that start within `seconds`."""
    elapsed: list[float] = []
    while sum(elapsed) < seconds:
        start = perf_counter()
        call()
        elapsed.append(perf_counter() - start)
    return min(elapsed)


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 2 else 2}f}×"


def run(case: Case, seconds: float) -> tuple[str, bool]:
    """A case's row of the table, and whether it meets its target."""
    race = case.prepare()
    answer = race.ours(2)  # Compiles, so it is not timed.
    start = perf_counter()
    expected = race.peer()
    peer = peer_spent = perf_counter() - start
    race.check(answer, expected)
    del answer, expected
    # The sides take turns, so that a slow spell of the machine falls on all of them.
    two = one = inf
    for lap in range(LAPS):
        two = min(two, best_time(partial(race.ours, 2), seconds / LAPS))
        if lap % 2 == 0:
            one = min(one, best_time(partial(race.ours, 1), seconds / LAPS))
        if peer_spent < 6 * seconds:  # A slow peer gets fewer turns.
            peer = min(peer, best_time(race.peer, seconds / LAPS))
            peer_spent += peer
    met = case.target is None or peer / two >= case.target
    target = "" if case.target is None else f"{case.target:.3g}×{'' if met else ' **missed**'}"
    cells = (
        duration(peer),
        duration(two),
        times(peer / two),
        target,
        duration(one),
        times(peer / one),
    )
    return f"| {' | '.join((case.work, case.peer, *cells))} |", met


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("words", nargs="*", help="run the rows that mention all of these")
    parser.add_argument("--group", choices=get_args(Group), help="run one table only")
    parser.add_argument("--list", action="store_true", help="name the rows and run nothing")
    options = parser.parse_args()
    cases = [
        case
        for case in all_cases()
        if options.group in (None, case.group)
        and all(word.lower() in case.label.lower() for word in options.words)
    ]
    if not cases:
        parser.error(f"no row mentions {' and '.join(options.words)}")
    if options.list:
        print(*(case.label for case in cases), sep="\n")
        return 0
    all_met = True
    for group in get_args(Group):
        if rows := [case for case in cases if case.group == group]:
            print(f"\n{group.capitalize()}\n\n{HEADER}")
        for case in rows:
            row, met = run(case, seconds=0.4 if group == "headline" else 0.05)
            print(row, flush=True)
            all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
