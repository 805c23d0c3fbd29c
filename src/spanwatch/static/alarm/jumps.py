"""Jumps from one slot to the next, which can be plain even where the daily means are not."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.averaging import SLOTS, Cleaned, Grid
from spanwatch.static.alarm.channels import Mixing
from spanwatch.static.alarm.series import robust_scale, running_medians, runs
from spanwatch.static.alarm.shifts import Shifts, attribute

_TAIL_FREEDOM = 12  # Hourly readings have far heavier tails than their daily means.
_ORDINARY, _PLAIN = 4.5, 8.0  # Standard deviations.
_MOST = 20
_FEWEST_SLOTS = 200


class Jump(NamedTuple):
    """The tick of the first slot after a jump, its own log p-value, and the sensors' shifts.

    `loads` holds the loads' steps where they jumped and the sensors did not follow.
    """

    tick: int
    log_p: float
    shifts: Shifts
    loads: Floats


def find_jumps(cleaned: Cleaned, sensors: int, grid: Grid) -> list[Jump]:
    """The plainest jumps of the sensors' own parts, the clearest first."""
    slots = cleaned.slots.part(cleaned.read)
    close = slots.ticks[3:] - slots.ticks[:-3] <= 4 * grid.block / SLOTS
    if close.sum() < _FEWEST_SLOTS:
        return []
    mixing = Mixing.of(cleaned.precision, sensors)
    channels = cleaned.filled @ mixing.weights
    moves, scale = _moves(channels, close)
    holes = np.isnan(slots.values[:, :sensors])
    moves[:, :sensors][holes[3:] | holes[:-3]] = np.nan
    sizes = np.nan_to_num(np.abs(moves) / scale)
    # Given the loads, a factor is no weather: if it jumps, a load may have.
    size = sizes[:, : sensors if cleaned.filled.shape[1] == sensors else None].max(axis=1)
    peaks = [run.start + int(size[run].argmax()) for run in runs(size > _PLAIN)]
    peaks = sorted(peaks, key=lambda peak: -size[peak])[:_MOST]
    jumps = []
    for peak, loads in zip(peaks, _lone_load_steps(cleaned, sensors, close, peaks), strict=True):
        rises = np.diff(channels[peak : peak + 4], axis=0) @ np.nan_to_num(moves[peak] / scale**2)
        log_p = np.log(2.0 * stdtr(_TAIL_FREEDOM, -sizes[peak, :sensors].max()) + 1e-300)
        shifts = attribute(mixing, moves[peak], scale**2 + (0.05 * size[peak] * scale) ** 2)
        jumps.append(Jump(int(slots.ticks[peak + 1 + rises.argmax()]), float(log_p), shifts, loads))
    return jumps


def _moves(series: Floats, close: np.ndarray) -> tuple[Floats, Floats]:
    """From the three slots before each edge to the three after it, and the usual size of that."""
    level = running_medians(series, 1, 1)
    moves = np.where(close[:, None], level[3:] - level[:-3], np.nan)
    return moves, robust_scale(moves)


def _lone_load_steps(cleaned: Cleaned, sensors: int, close: np.ndarray, peaks: list[int]) -> Floats:
    """At each peak, the step of the one load that explains it while no sensor moved; else zeros."""
    columns = cleaned.filled.shape[1]
    steps = np.zeros((len(peaks), columns - sensors))
    if not steps.size:
        return steps
    joint = Mixing.of(cleaned.precision, columns)
    moves, scale = _moves(cleaned.filled @ joint.weights, close)
    alone = Mixing.of(cleaned.columns(np.arange(columns) < sensors).precision, sensors)
    own_moves, own_scale = _moves(cleaned.filled[:, :sensors] @ alone.weights, close)
    for row, peak in enumerate(peaks):
        shifts = attribute(joint, moves[peak], scale**2)
        column = shifts.clear[0]
        if column >= sensors and (np.abs(own_moves[peak]) < _ORDINARY * own_scale).all():
            steps[row, column - sensors] = shifts.size[column]
    return steps
