"""Structures with known damage."""

from spanwatch.simulate.beam import (
    SISHUI_SPANS,
    as_built,
    drifted,
    measured,
    sensor_layout,
    sishui_beam,
)
from spanwatch.simulate.bridge_record import CALM, HOSTILE, Loss, Nuisances, bridge, bridge_members
from spanwatch.simulate.intervals import INTERVAL_CASES, interval_classes
from spanwatch.simulate.structures import as_erected, frame, tower, truss

__all__ = [
    "CALM",
    "HOSTILE",
    "INTERVAL_CASES",
    "SISHUI_SPANS",
    "Loss",
    "Nuisances",
    "as_built",
    "as_erected",
    "bridge",
    "bridge_members",
    "drifted",
    "frame",
    "interval_classes",
    "measured",
    "sensor_layout",
    "sishui_beam",
    "tower",
    "truss",
]
