"""From the alarm's fits to each sensor's reversible and irreversible parts."""

from collections.abc import Sequence

import numpy as np

from spanwatch.core.arrays import Booleans
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.model import NOISE_PARTS, fit
from spanwatch.static.alarm.reporting import Reporter
from spanwatch.static.alarm.terms import RATE, SEASON, TIME_OF_DAY
from spanwatch.static.behaviour import Behaviour


def behaviour_of(reporter: Reporter, reference: Booleans) -> Behaviour:
    """Each sensor's parts."""
    analysis = reporter.analysis
    causes, times = analysis.terms.causes, analysis.timeline.times
    measured = analysis.averages.blocks.values
    loads: Sequence[str] = list(dict.fromkeys(causes[analysis.terms.of_loads].tolist()))
    columns = []
    for one, readings in zip(analysis.alone, measured.T, strict=True):
        read, scale = ~np.isnan(readings), one.channel.scale
        learnt = one
        if not reference.all():
            shapes = tuple(s for s in one.shapes if np.ptp(s.at(times)[reference]) > 0.5)
            learnt = fit(one.channel.without(~reference), shapes, one.variances, tuning.FIT_ROUNDS)
        centre = np.nanmean(readings - scale * one.channel.values)
        places = np.r_[RATE, len(causes) : len(one.coefficients)]
        moves = one.columns[:, places] - one.columns[read.argmax(), places]
        speeds = np.gradient(moves, times, axis=0) * reporter.blocks_a_year
        speeds[:, 1:] *= (np.abs(np.diff(moves[:, 1:], axis=0)) < 0.99).all(axis=0)
        season = scale * learnt.part(np.flatnonzero(np.isin(causes, [SEASON, TIME_OF_DAY])))
        parts = [scale * learnt.part(np.flatnonzero(causes == name)) for name in loads]
        irreversible = scale * moves @ one.coefficients[places]
        expected = centre + scale * learnt.part(slice(None))
        level = (expected - season - sum(parts) - irreversible)[read.argmax()]
        variance = (learnt.variances.noise @ NOISE_PARTS).sum()
        series = [
            expected,
            np.full(len(times), 1.96 * scale * np.sqrt(variance)),
            level + season + sum(parts),
            irreversible,
            scale * np.linalg.norm(moves @ one.root[:, places].T, axis=1),
            scale * speeds @ one.coefficients[places],
            scale * np.linalg.norm(speeds @ one.root[:, places].T, axis=1),
            np.full(len(times), level),
            season,
            np.zeros(len(times)),
            *parts,
        ]
        columns.append(np.where(read, series, np.nan))
    stacked = np.stack(columns, axis=-1)
    expected, band, reversible, irreversible, uncertainty, rate, doubt, levels = stacked[:8]
    blocks, dated = analysis.averages.blocks, analysis.averages.grid.has_clock
    return Behaviour(
        times=blocks.ticks.astype("datetime64[us]") if dated else blocks.rows,
        sensors=tuple(reporter.sensors),
        measured=measured,
        expected=expected,
        band=band,
        reversible=reversible,
        irreversible=irreversible,
        uncertainty=uncertainty,
        rate=rate,
        rate_uncertainty=doubt,
        level=np.fmax.reduce(levels),
        season=stacked[8],
        shared=stacked[9],
        by_load=dict(zip(loads, stacked[10:], strict=True)),
        loads=dict(zip(reporter.loads, analysis.averages.loads.T, strict=True)),
        reference=reference,
    )
