"""How many readings of your own quiet records lie within the 95% band.

python -m benchmarks.band_coverage FILE... --sensors NAME,NAME

Each file is a record, and its other columns are loads. One of over two and a half years is also
judged in its last year, against a reference period of the rest.
"""

import argparse

import numpy as np

import spanwatch as sw
from benchmarks.dam_review import YEAR


def coverages(record, sensors, **options):
    loads = [name for name in record.names if name not in sensors]
    found = sw.detect(record, sensors=sensors, loads=loads, cluster=False, **options).behaviour
    return [one.coverage for one in found.movements().values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--sensors", required=True, type=lambda names: names.split(","))
    options = parser.parse_args()
    fitted, predicted = [], []
    for file in options.files:
        record = sw.read_record(file, sensors="*")
        fitted += coverages(record, options.sensors)
        if record.times[-1] - record.times[0] > 2.5 * YEAR:
            reference = None, record.times[-1] - YEAR
            predicted += coverages(record, options.sensors, reference=reference)
    for label, shares in (("Whole record", fitted), ("Last year, predicted", predicted)):
        if shares:
            low, high = np.quantile(shares, [0.1, 0.9])
            print(
                f"{label}: {np.mean(shares):.1%} over {len(shares)} series;"
                f" four in five have {low:.0%} to {high:.0%}"
            )


if __name__ == "__main__":
    main()
