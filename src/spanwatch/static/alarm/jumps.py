"""Jumps from one slot to the next, which can be plain even where the daily means are not."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from spanwatch.static.alarm.averaging import SLOTS, Grid
from spanwatch.static.alarm.channels import Mixing
from spanwatch.static.alarm.relations import bridge_holes
from spanwatch.static.alarm.series import robust_scale, running_medians, runs
from spanwatch.static.alarm.shifts import Shifts, attribute
from spanwatch.static.blocks import Block

_TAIL_FREEDOM = 12  # Hourly readings have far heavier tails than their daily means.
_SHARE = 0.1  # Of the false-alarm rate.
_MOST = 20
_FEWEST_SLOTS = 200


class Jump(NamedTuple):
    """The tick of the first slot after a jump, its log p-value, and the sensors' shifts."""

    tick: int
    log_p: float
    shifts: Shifts


def find_jumps(
    slots: Block, sensors: int, grid: Grid, log_level: float, blocks: float
) -> list[Jump]:
    """The jumps that are surprising in so many `blocks`, the clearest first."""
    slots = slots.part(~np.isnan(slots.values[:, :sensors]).all(axis=1))
    if len(slots.ticks) < _FEWEST_SLOTS:
        return []
    mixing = Mixing.learn(slots.values, sensors)
    channels = bridge_holes(slots.values, mixing.precision) @ mixing.weights
    level = running_medians(channels, 1, 1)
    moves = level[3:] - level[:-3]  # From the three slots before an edge to the three after it.
    close = slots.ticks[3:] - slots.ticks[:-3] <= 4 * grid.block / SLOTS
    if close.sum() < _FEWEST_SLOTS:
        return []
    holes = np.isnan(slots.values[:, :sensors])
    moves[~close] = np.nan
    moves[:, :sensors][holes[3:] | holes[:-3]] = np.nan
    scale = robust_scale(moves)
    size = np.nan_to_num(np.abs(moves) / scale)[:, :sensors].max(axis=1)
    tries = 2.0 * blocks * SLOTS * sensors / _SHARE
    significant = size > -stdtrit(_TAIL_FREEDOM, np.exp(log_level) / tries)
    jumps = []
    for run in sorted(runs(significant), key=lambda run: -size[run].max())[:_MOST]:
        peak = run.start + int(size[run].argmax())
        rises = np.diff(channels[peak : peak + 4], axis=0) @ np.nan_to_num(moves[peak] / scale**2)
        log_p = np.log(tries * stdtr(_TAIL_FREEDOM, -size[peak]) + 1e-300)
        shifts = attribute(mixing, moves[peak], scale**2 + (0.05 * size[peak] * scale) ** 2)
        jumps.append(Jump(int(slots.ticks[peak + 1 + rises.argmax()]), float(log_p), shifts))
    return jumps
