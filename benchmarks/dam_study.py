"""How often `detect` finds a step that is added to one response of a real dam.

python -m benchmarks.dam_study WORKBOOK [--to DATE]

The workbook is that of theme A of the ICOLD Benchmark Workshop 2022 (data: EDF).
"""

import argparse

import numpy as np

import spanwatch as sw
from spanwatch.static import choose_columns, select

ONSETS = np.linspace(0.12, 0.88, 20)  # Shares of the time over which a response was read.
MONTH = np.timedelta64(31, "D")


def finds(dam, name, share):
    """Whether a step of one raw standard deviation gives a change in `name`, at its onset."""
    values = dam.values.copy()
    response = values[:, dam.names.index(name)]
    first, last = dam.times[~np.isnan(response)][[0, -1]]
    onset = first + (last - first) * share
    response += (dam.times >= onset) * np.nanstd(response)
    result = sw.detect(sw.Record(values, dam.times, dam.names, roles=dam.roles))
    return any(
        name in change.sensors
        and (abs(change.onset - onset) <= MONTH or change.earliest <= onset <= change.latest)
        for change in result.changes
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workbook")
    parser.add_argument("--to", default="2007-12-31")
    options = parser.parse_args()
    dam = select(sw.read_record(options.workbook), end=options.to)
    print(sw.detect(dam).summary, "\n\n| Response | Found |\n| --- | --- |")
    for name in choose_columns(dam).sensors:
        print(f"| `{name}` | {np.mean([finds(dam, name, share) for share in ONSETS]):.0%} |")


if __name__ == "__main__":
    main()
