"""Structures with known damage."""

from spanwatch.simulate.bridge_record import CALM, HOSTILE, Loss, Nuisances, bridge

__all__ = ["CALM", "HOSTILE", "Loss", "Nuisances", "bridge"]
