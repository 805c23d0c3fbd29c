"""A monitor fed a day at a time: its delays, its false alarms and its cost.

python -m benchmarks.monitor_study [delays] [healthy] [cost] [--trials N] [--seed S]
"""

import time
from functools import partial

import numpy as np

import spanwatch as sw
from benchmarks.studies import run_studies
from spanwatch.simulate import HOSTILE, Loss, Nuisances, bridge

HOUR, DAY = np.timedelta64(1, "h"), np.timedelta64(1, "D")
CONDITIONS = {"All together": HOSTILE, "Wander": Nuisances(wander=0.3)}


def days_of(values, times, first=0, every=1):
    """The readings of the `first` days together, and then of `every` so many."""
    days = (times.astype("datetime64[D]") - times[0].astype("datetime64[D]")) // DAY
    starts = np.unique(((days - first) // every).clip(-1), return_index=True)[1][1:]
    return list(zip(np.split(values, starts), np.split(times, starts), strict=True))


def heard(record, loads=(), first=0, every=1):
    """Each piece of a monitor's news, with the time of the last reading fed."""
    monitor = sw.Monitor(record.names, loads=loads)
    for values, times in days_of(record.values, record.times, first, every):
        for news in monitor.update(values, times):
            yield times[-1], news


def delay(seed):
    loss = Loss(0.01, np.datetime64("2011-04-10T00") + seed * 37 % 480 * HOUR)
    told = {}
    for when, news in heard(bridge(loss, CONDITIONS["Wander"], weeks=21, seed=seed), first=80):
        if abs(news.onset - loss.onset) <= 2 * DAY:
            told.setdefault(news.status, (when - loss.onset) / DAY)
        if "confirmed" in told:
            break
    return [told.get(status, np.inf) for status in ("provisional", "confirmed")]


def delays(run):
    for status, days in zip(("provisional", "confirmed"), np.transpose(run(delay)), strict=True):
        print(f"1% loss, {status}: {np.isfinite(days).mean():.1%}, median {np.median(days):.1f} d")


def healthy_year(condition, seed):
    record = bridge(0.0, CONDITIONS[condition], weeks=365 / 7, seed=seed)
    statuses = [news.status for _, news in heard(record)]
    return statuses.count("provisional"), statuses.count("confirmed")


def healthy(run):
    for name in CONDITIONS:
        told, confirmed = np.transpose(run(partial(healthy_year, name)))
        print(
            f"{name}: {(confirmed > 0).sum()} of {len(told)} healthy years confirm a change;"
            f" {(told > 0).sum()} have a provisional one; {told.mean():.2f} provisional a year",
            flush=True,
        )


def seconds(call, *arguments):
    began = time.process_time()
    call(*arguments)
    return time.process_time() - began


def cost(_):
    record = bridge(0.0, CONDITIONS["Wander"], weeks=524)
    split = len(record) - 28 * 24
    past = sw.Record(record.values[:split], record.times[:split], record.names)
    batch = min(seconds(partial(sw.detect, workers=1), past) for _ in range(2))
    monitor = sw.Monitor(record.names)
    first = seconds(monitor.update, past)
    days = days_of(record.values[split:], record.times[split:])
    daily = np.array([seconds(monitor.update, *day) for day in days]) / batch
    print(f"detect {batch:.2f} s of CPU; a first load {first / batch:.2f} of that")
    print(f"a daily update: median {np.median(daily):.2f}, mean {daily.mean():.2f} of that")


def main():
    studies = {"delays": delays, "healthy": healthy, "cost": cost}
    run_studies(studies, __doc__, trials=50)


if __name__ == "__main__":
    main()
