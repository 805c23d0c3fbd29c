"""Structures with known damage."""

from spanwatch.simulate.beam import (
    SISHUI_SPANS,
    as_built,
    drifted,
    measured,
    sensor_layout,
    sishui_beam,
)
from spanwatch.simulate.bridge_record import CALM, HOSTILE, Loss, Nuisances, bridge

__all__ = [
    "CALM",
    "HOSTILE",
    "SISHUI_SPANS",
    "Loss",
    "Nuisances",
    "as_built",
    "bridge",
    "drifted",
    "measured",
    "sensor_layout",
    "sishui_beam",
]
