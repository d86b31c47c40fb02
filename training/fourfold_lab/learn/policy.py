"""Lets SB3's own `load` open the zips of version 0.1.0, whose pickle names this module."""

from fourfold_lab.adapters.sb3_policy import NetworkPolicy

__all__ = ["NetworkPolicy"]
