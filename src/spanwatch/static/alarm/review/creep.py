"""The law by which a movement speeds up, and whether it runs away.

Voight's law, v' = A v^α, has an inverse velocity that falls straight to zero for α = 2. Such
creep may set in at its speed, or start from rest. An α near 2 runs away too, at another time. With
α = 1 the movement is exponential and with α = 0 its acceleration is steady, and neither runs away.
The laws are fitted to the readings, beside the season, the loads and the noise, because the inverse
of a noisy velocity is biased.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.model import Fit, fit
from spanwatch.static.alarm.review import regression
from spanwatch.static.alarm.review.courses import Course, Outline
from spanwatch.static.alarm.scan import score_columns
from spanwatch.static.alarm.terms import RATE

_PLAIN = 16.0  # The deviance that a curve must save on a straight new rate.
_SECOND_RATE = 6.0  # What two new rates must save on a curve, for their freedom.
_AS_GOOD = 1.5  # By which another law may beat the runaway; true creep seldom loses by more.
_UNDERSTATED = 1.4  # The doubts take the noise as known, and so are this much too small.
_PLAUSIBLE = (2.0 * _UNDERSTATED) ** 2  # The deviance within which a curve is in a 95% range.
_MOST_DOUBT = 0.7  # Of the log of the time left: a factor of four either way, at 95%.
_FEWEST_ROWS = 8  # Of the curve: two for each of its parameters, and two more.
_ROUNDS = 8
_REACH = 4.0  # In logs: how far a curve's times may lie from the span that the alarm found.
_NUDGE = 1e-4


def _creep(ahead: Floats, growth: Floats, duration: Floats) -> Floats:
    return np.asarray(-np.log1p(-(growth * ahead).clip(max=1.0 - 1e-15)) / growth)


def _creep_from_rest(ahead: Floats, growth: Floats, duration: Floats) -> Floats:
    first = 1.0 / (1.0 + growth * duration)
    return np.asarray((_creep(ahead, growth, duration) - first * ahead) / (1.0 - first))


def _voight(exponent: float, ahead: Floats, growth: Floats, duration: Floats) -> Floats:
    power = (exponent - 2.0) / (exponent - 1.0)
    return np.asarray((1.0 - (1.0 - growth * ahead).clip(1e-15) ** power) / (power * growth))


def _exponential(ahead: Floats, growth: Floats, duration: Floats) -> Floats:
    return np.asarray(np.expm1((growth * ahead).clip(max=100.0)) / growth)


def _steady_acceleration(ahead: Floats, growth: Floats, duration: Floats) -> Floats:
    return np.asarray(0.5 * ((1.0 + (growth * ahead).clip(-1.0)) ** 2 - 1.0) / growth)


# A law gives the movement over `ahead` blocks, at a speed that is 1 now, after `duration` blocks.
Law = Callable[[Floats, Floats, Floats], Floats]
_RUNAWAYS, _OTHER_LAWS = (_creep, _creep_from_rest), (_exponential, _steady_acceleration)
_NEAR_RUNAWAYS = (partial(_voight, 1.8), partial(_voight, 2.2))


def _pairs(durations: Floats, growths: Floats) -> Floats:
    return np.stack(np.meshgrid(durations, growths), axis=-1).reshape(-1, 2)


class Curve(NamedTuple):
    """A law, fitted. The runaway is 1 / `growth` blocks after the last reading.

    speed, speed_doubt: at that reading, in the sensor's units a block, and one deviation of it.
    doubt: the deviation of the log of `growth`.
    progress: from 0 to 1, in each row. path: that in the sensor's units, with its steady rate.
    """

    law: Law
    duration: float
    growth: float
    doubt: float
    speed: float
    speed_doubt: float
    deviance: float
    progress: Floats
    path: Floats

    def onward(self, ahead: Floats, growth: float) -> Floats:
        """Its movement over `ahead` blocks under this `growth`, for a present speed of 1."""
        return self.law(ahead, np.asarray(growth), np.asarray(self.duration))


@dataclass(frozen=True, eq=False)
class Creep:
    """A sensor's movement that goes on at its last reading.

    still: its fit without that movement, under the noise that is left with it.
    past: each row's time less that of the last reading.
    change, deviance: its first and last row, and the fit, as the alarm found it.
    """

    still: Fit
    past: Floats
    change: tuple[int, int]
    deviance: float

    @classmethod
    def of(cls, course: Course) -> "Creep | None":
        """None where the alarm found no movement that goes on."""
        channel = course.own or course.channel
        times, last = channel.timeline.times, np.flatnonzero(channel.read)[-1]
        going = [one.change for one in course.outlines if one.goes_on(last)]
        if not going:
            return None
        first = min(going)[0]
        kept, dropped = list[Floats](), list[Floats]()
        for one in course.outlines:
            part_of_it = one.change in going or (one.speed.any() and one.last >= first)
            (dropped if part_of_it else kept).append(one.progress)
        channel = regression.moving(channel, kept)
        whole = regression.moving(channel, dropped)
        moving = regression.settled(regression.rescaled(whole, channel.scale * channel.values))
        still = fit(replace(moving.channel, declared=channel.declared), (), moving.variances, 0)
        return cls(still, (times - times[last]).clip(max=0.0), min(going), moving.deviance)

    @property
    def span(self) -> float:
        """About how long it has gone on."""
        return -float(self.past[self.change[0]])

    def outline(self, curve: Curve) -> Outline:
        """`curve`, as one of the sensor's movements."""
        times = self.still.channel.timeline.times
        speed = np.r_[0.0, np.diff(curve.progress) / np.diff(times)]
        first = max(int((curve.progress > 0).argmax()) - 1, 0)
        return Outline(curve.progress, speed, first, len(times) - 1, self.change)

    @cached_property
    def runaways(self) -> list[Curve]:
        """The curves that date a runaway: the likeliest, and any about as good.

        An exponent of 2 is the usual one, so another comes first only where it is plainly better.
        """
        others = sorted(map(self._fitted, _NEAR_RUNAWAYS), key=lambda one: one.deviance)
        curves = [*self._straight_runaways, *others]
        least = min(one.deviance for one in curves)
        return [one for one in curves if one.deviance <= least + _PLAUSIBLE]

    @cached_property
    def _straight_runaways(self) -> list[Curve]:
        return sorted(map(self._fitted, _RUNAWAYS), key=lambda one: one.deviance)

    @property
    def runaway(self) -> Curve:
        """The best curve whose inverse velocity falls straight to zero."""
        return self._straight_runaways[0]

    @cached_property
    def best(self) -> Curve | None:
        """The runaway unless another law is plainly better; None if it does not plainly curve."""
        runaway = self.runaway
        rows = np.count_nonzero(runaway.progress[self.still.channel.read] > 0)
        if rows < _FEWEST_ROWS or self._straight() < runaway.deviance:
            return None
        other = min(map(self._fitted, _OTHER_LAWS), key=lambda one: one.deviance)
        return other if other.deviance < runaway.deviance - _AS_GOOD else runaway

    @property
    def runs_away(self) -> bool:
        """Whether the readings support a time of runaway."""
        dated = self.runaway.doubt < _MOST_DOUBT and self.runaway.growth * self.span > 0.5
        return dated and self.best is self.runaway

    def _columns(self, law: Law, logs: Floats) -> Floats:
        """Curves from 0 to 1, for each row of `logs`: the logs of their duration and growth."""
        duration, growth = np.exp(np.atleast_2d(logs)).T
        moved = law(np.maximum(self.past[:, None], -duration), growth, duration)
        return np.asarray(1.0 - moved / moved[0])

    def _placed(self, law: Law, still: Fit, starts: Floats) -> Floats:
        """The likeliest logs, from the best of `starts`."""

        def cost(logs: Floats) -> Floats:
            return -(score_columns(still, self._columns(law, logs)).z ** 2)

        scale = np.log(self.span)
        bounds = [(scale - _REACH, scale + _REACH), (-scale - _REACH, -scale + 2.0 * _REACH)]
        start = starts[cost(starts).argmin()].clip(*np.transpose(bounds))
        simplex = start + 0.1 * np.eye(3, 2)
        options = {"initial_simplex": simplex, "xatol": 3e-3, "fatol": 0.03, "maxfev": 200}
        found = minimize(
            lambda logs: cost(logs)[0], start, method="Nelder-Mead", bounds=bounds, options=options
        )
        return np.asarray(found.x)

    def _durations(self, count: int) -> Floats:
        return np.log(np.geomspace(0.3 * self.span, min(6.0 * self.span, -self.past[0]), count))

    def _with(self, columns: Floats, before: Fit, rounds: int) -> Fit:
        channel = regression.moving(self.still.channel, [columns])
        return fit(channel, (), before.variances, rounds)

    def _straight(self) -> float:
        """The least cost of one straight new rate, or two: deviance, and what a curve must save."""
        durations = np.geomspace(2.0, min(6.0 * self.span, -self.past[0]), 120)
        rates = (1.0 + self.past[:, None] / durations).clip(0.0)

        def likeliest(beside: list[int]) -> int:
            scores = score_columns(self._with(rates[:, beside], self.still, 0), rates)
            return int(np.abs(scores.z).argmax())

        one = two = [likeliest([])]
        for _ in range(6):
            two = [two[-1], likeliest(two[-1:])]
        return min(
            self._with(rates[:, chosen], self.still, 2 * _ROUNDS).deviance + cost
            for chosen, cost in ((one, -_PLAIN), (two, _SECOND_RATE))
        )

    def _fitted(self, law: Law) -> Curve:
        growths = np.log(np.geomspace(0.3, 100.0, 10) / self.span)
        starts, one = _pairs(self._durations(14), growths), self.still
        for _ in range(2):
            logs = self._placed(law, fit(self.still.channel, (), one.variances, 0), starts)[None]
            one = self._with(self._columns(law, logs), one, _ROUNDS)
            # A faint start hardly shows until the growth is about right, so look for it again.
            again = _pairs(self._durations(40), logs[0, 1] + np.linspace(-0.09, 0.09, 7))
            starts = np.vstack([logs, again])
        # The curve's derivatives, as free columns, give the doubt of its parameters.
        near = logs + _NUDGE * np.eye(3, 2, -1)
        columns = self._columns(law, near)
        duration, growth = np.exp(near).T
        speeds = -1.0 / law(np.maximum(self.past[0], -duration), growth, duration)
        for series in (columns.T, speeds):
            series[1:] = (series[1:] - series[0]) / _NUDGE
        wide, height = self._with(columns, one, 0), one.coefficients[-1]
        steady = np.ptp(one.columns[:, RATE]) / one.channel.timeline.times[-1]
        places = np.r_[RATE, len(wide.coefficients) - 3 : len(wide.coefficients)]
        return Curve(
            law=law,
            duration=float(duration[0]),
            growth=float(growth[0]),
            doubt=_UNDERSTATED * float(wide.errors[-1] / abs(height)),
            speed=one.channel.scale * float(height * speeds[0] + one.coefficients[RATE] * steady),
            speed_doubt=_UNDERSTATED
            * float(regression.deviations(wide, np.r_[steady, speeds][None], places)[0]),
            deviance=one.deviance,
            progress=columns[:, 0],
            path=one.channel.scale * one.part(np.array([RATE, -1])),
        )
