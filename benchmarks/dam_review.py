"""How well a reference period predicts a real dam, and whether an added drift is recovered.

python -m benchmarks.dam_review WORKBOOK

The workbook is that of theme A of the ICOLD Benchmark Workshop 2022 (data: EDF).
"""

import argparse

import numpy as np

import spanwatch as sw
from spanwatch.static import select

YEAR = np.timedelta64(8766, "h")
REFERENCE, END = (None, "2005-12-31"), "2007-12-31"
DRIFTING, DRIFT = "CB2_236_196", 0.3


def predictions(dam):
    """By response: the root mean square error after the reference period, that of a plain
    hydrostatic-season-time regression, and the band's coverage."""
    found = sw.detect(select(dam, end=END), reference=REFERENCE, cluster=False).behaviour
    level, years = found.loads["Water_Level"], (found.times - found.times[0]) / YEAR
    waves = [wave(2 * np.pi * k * years) for k in (1, 2) for wave in (np.sin, np.cos)]
    plain = np.column_stack([np.vander((level - level.mean()) / level.std(), 5), *waves, years])
    rows = {}
    for column, (name, now) in enumerate(found.movements().items()):
        measured = found.measured[:, column]
        taught = found.reference & ~np.isnan(measured)
        both = (
            found.expected[:, column],
            plain @ np.linalg.lstsq(plain[taught], measured[taught])[0],
        )
        errors = [np.sqrt(np.nanmean((one - measured)[~found.reference] ** 2)) for one in both]
        rows[name] = (*errors, now.coverage)
    return rows


def drifted(dam, rate, name=DRIFTING, **options):
    """Where a response stands at the end, with a drift of `rate` a year added."""
    values = dam.values.copy()
    values[:, dam.names.index(name)] += rate * (dam.times - dam.times[0]) / YEAR
    record = sw.Record(values, dam.times, dam.names, roles=dam.roles)
    return sw.detect(record, cluster=False, **options).behaviour.movements()[name]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workbook")
    dam = sw.read_record(parser.parse_args().workbook)
    print("| Response | Error | Plain regression | Coverage |\n|---|--:|--:|--:|")
    for name, (error, plain, coverage) in predictions(dam).items():
        print(f"| `{name}` | {error:.2f} | {plain:.2f} | {coverage:.0%} |")
    for label, record in (("To 2007", select(dam, end=END)), ("To 2012", dam)):
        before, after = drifted(record, 0.0), drifted(record, DRIFT)
        read = record.times[~np.isnan(record.values[:, record.names.index(DRIFTING)])]
        print(
            f"{label}: {DRIFT} a year comes back as {after.rate - before.rate:.2f}"
            f" ± {after.rate_uncertainty:.2f}, and its {DRIFT * (np.ptp(read) / YEAR):.2f} in all"
            f" as {after.irreversible - before.irreversible:.2f} ± {after.uncertainty:.2f}"
        )


if __name__ == "__main__":
    main()
