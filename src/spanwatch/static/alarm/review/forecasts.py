"""When a sensor will reach its limit, and when its creep will run away."""

from collections.abc import Mapping

import numpy as np

from spanwatch.static.alarm.reporting import Reporter
from spanwatch.static.behaviour import Behaviour
from spanwatch.static.criteria import Limit
from spanwatch.static.findings import Forecast


def forecasts_of(
    reporter: Reporter, behaviour: Behaviour, limits: Mapping[str, Limit]
) -> tuple[Forecast, ...]:
    """Of the sensors that plainly move towards a limit."""
    averages, found = reporter.analysis.averages, []
    for index, (name, now) in enumerate(behaviour.movements().items()):
        limit = limits.get(name)
        level = (limit.high if now.rate > 0 else limit.low) if limit else None
        if level is None or abs(now.rate) < 3 * now.rate_uncertainty:
            continue
        rates = now.rate + np.sign(now.rate) * now.rate_uncertainty * np.array([0, 2, -2])
        ahead = (level - behaviour.level[index] - now.irreversible) / rates * reporter.blocks_a_year
        if 0 < ahead[0] < 10 * averages.times[-1] and averages.grid.has_clock:
            ticks = averages.blocks.ticks[-1] + (ahead * averages.grid.block).astype(np.int64)
            when, earliest, latest = ticks.astype("datetime64[us]")
            found.append(Forecast(name, "limit", when, earliest, latest, level))
    return tuple(found)
