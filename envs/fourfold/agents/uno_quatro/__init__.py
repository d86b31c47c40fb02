"""Agents that are particular to UNO Quatro."""
