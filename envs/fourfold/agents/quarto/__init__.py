"""Agents that are particular to Quarto."""
