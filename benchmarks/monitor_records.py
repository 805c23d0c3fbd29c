"""A monitor on real quiet records: its alarms, and its delay on creep beside a rate threshold's.

python -m benchmarks.monitor_records FILE... [--loads A,B] [--years N] [--creeps N]

Each file holds daily readings without a known event.
"""

import argparse
from functools import partial

import numpy as np

import spanwatch as sw
from benchmarks.monitor_study import DAY, heard

FIRST_LOAD = 365  # Days that the monitor is given at once.
WINDOWS = (3, 7, 14, 30)  # Days. A rate is the mean of one window less that of the one before.
APART = 30  # Days below the threshold, after which passing it is another alarm.
CREEP_DAYS, CREEP_SIZE = 100, 5.0  # To failure; in standard deviations about a line.
CREEP_AFTER = (730, 1096)  # Days of history.


def daily(path, loads, years):
    """The file's last years, a row for every day, with its sensors first; and their number."""
    record = sw.read_record(path)
    names = sorted(record.names, key=lambda name: name in loads)
    sensors = len(set(names) - set(loads))
    values = record.values[:, [record.names.index(name) for name in names]]
    read = ~np.isnan(values[:, :sensors]).all(axis=1)
    days = record.times.astype("datetime64[D]")
    times = np.arange(days[read][0], days[read][-1] + DAY)[-round(365.25 * years) :]
    table, kept = np.full((len(times), len(names)), np.nan), np.isin(days, times)
    table[np.searchsorted(times, days[kept])] = values[kept]
    return sw.Record(table, times, names), sensors


def rates(values, window):
    """Each day's rate, as it could be known on that day."""
    padded = np.pad(values, ((window - 1, 0), (0, 0)), constant_values=np.nan)
    spans = np.lib.stride_tricks.sliding_window_view(padded, window, axis=0)
    means = np.ma.masked_invalid(spans).mean(axis=2).filled(np.nan)
    return np.r_[np.full_like(means[:window], np.nan), means[window:] - means[:-window]]


def excess(values, quiet, window):
    """The fastest sensor's rate, in standard deviations of its rates in the quiet record."""
    usual = rates(quiet, window)
    scores = (rates(values, window) - np.nanmean(usual, axis=0)) / np.nanstd(usual, axis=0)
    return np.nan_to_num(np.abs(scores)).max(axis=1)


def threshold_for(alarms, scores):
    """The lowest threshold above which the records never raise more than this many alarms."""
    levels = np.sort(np.concatenate(scores))[::-1]
    for level in levels:
        passed = (np.flatnonzero(one >= level) for one in scores)
        if sum((np.diff(days, prepend=-np.inf) > APART).sum() for days in passed) > alarms:
            return level
    return levels[-1]


def with_creep(record, sensors, rng):
    """The record up to the eve of a sensor's runaway, the onset's row, and that sensor."""
    onset, sensor = rng.integers(*CREEP_AFTER), rng.integers(sensors)
    values = record.values[: onset + CREEP_DAYS].copy()
    rows = np.flatnonzero(~np.isnan(values[:, sensor]))
    line = np.polynomial.Polynomial.fit(rows, values[rows, sensor], 1)
    size = rng.choice([-1, 1]) * CREEP_SIZE * np.std(values[rows, sensor] - line(rows))
    share = np.arange(CREEP_DAYS) / CREEP_DAYS
    values[onset:, sensor] += size * (-np.log1p(-share) - share)  # It starts from rest.
    return sw.Record(values, record.times[: len(values)], record.names), onset, sensor


def monitor_delay(record, sensors, onset, sensor):
    for when, news in heard(record, loads=record.names[sensors:], first=onset):
        fresh = when >= record.times[onset] and news.end >= record.times[onset]
        if fresh and news.status != "withdrawn" and record.names[sensor] in news.sensors:
            return (when - record.times[onset]) / DAY
    return np.inf


def false_alarms(records):
    """The monitor's provisional and confirmed changes, fed a day at a time."""
    statuses, years = [], 0.0
    for record, sensors in records:
        news = heard(record, loads=record.names[sensors:], first=FIRST_LOAD)
        own = [one.status for _, one in news]
        print(f"{own.count('provisional')} told, {own.count('confirmed')} confirmed", flush=True)
        statuses += own
        years += (len(record) - FIRST_LOAD) / 365.25
    counts = {status: statuses.count(status) for status in ("provisional", "confirmed")}
    for status, count in counts.items():
        print(f"{status}: {count} in {years:.0f} years, {10 * count / years:.1f} in ten")
    return counts["provisional"]


def creep_delays(records, alarms, creeps):
    rng = np.random.default_rng(0)
    cases = [(one, n, *with_creep(one, n, rng)) for one, n in records for _ in range(creeps)]
    delays = {"monitor": [monitor_delay(moved, n, *rest) for _, n, moved, *rest in cases]}
    for window in WINDOWS:
        score = partial(excess, window=window)
        quiet = [score(one.values[:, :n], one.values[:, :n])[FIRST_LOAD:] for one, n in records]
        level = threshold_for(alarms, quiet)
        passed = (
            score(moved.values[:, [sensor]], one.values[:, [sensor]])[onset:] > level
            for one, _, moved, onset, sensor in cases
        )
        delays[f"{window}-day rate"] = [days.argmax() if days.any() else np.inf for days in passed]
    for name, days in delays.items():
        print(f"{name}: {np.isfinite(days).sum()} of {len(days)}, median {np.median(days):.0f} d")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--loads", default="")
    parser.add_argument("--years", type=float, default=11.0)
    parser.add_argument("--creeps", type=int, default=3, help="for each record")
    options = parser.parse_args()
    records = [daily(path, options.loads.split(","), options.years) for path in options.files]
    creep_delays(records, false_alarms(records), options.creeps)


if __name__ == "__main__":
    main()
