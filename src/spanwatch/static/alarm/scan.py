"""The score of every candidate shape against a fit, in time proportional to rows × log(rows)."""

from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm.model import Fit
from spanwatch_kernels import statespace


class Scores(NamedTuple):
    """For each shape s: sᵀ P y and sᵀ P s, where P is the precision of what the fit leaves."""

    score: Floats
    information: Floats

    @property
    def z(self) -> Floats:
        """The shape's height over its standard deviation."""
        return np.asarray(self.score / np.sqrt(self.information))


def score_ramps(fit: Fit, firsts: Integers, lasts: Integers) -> Scores:
    """Of the ramps between these rows."""
    times, decay, counted = fit.channel.timeline.times, fit.channel.decay, fit.channel.counted
    score, shared, energy = np.empty((3, len(firsts)))
    statespace.ramp_energies(times, decay, fit.gains, fit.tails, firsts, lasts, energy)
    statespace.ramp_products(times, fit.hinges, firsts, lasts, score, shared)
    # One reading alone, before or after, is a spike.
    halfway = counted[(firsts + lasts - 1) // 2]
    borne_out = (halfway >= 2) & (counted[-1] - halfway >= 2)
    return _scores(score * borne_out, energy, shared)


def score_columns(fit: Fit, columns: Floats) -> Scores:
    """Of any shapes, given as (rows, shapes)."""
    whitened = np.empty_like(columns)
    statespace.whiten(fit.channel.decay, fit.gains, columns, whitened)
    products = columns.T @ fit.smoothed
    energy = np.einsum("ij,ij->j", whitened, whitened)
    return _scores(products[:, -1], energy, (products[:, :-1] ** 2).sum(axis=1))


def _scores(score: Floats, energy: Floats, shared: Floats) -> Scores:
    """A shape that the fit already holds has neither score nor information, but for rounding."""
    new = energy - shared > 1e-7 * energy
    return Scores(score * new, np.where(new, energy - shared, 0.0) + 1e-30)
