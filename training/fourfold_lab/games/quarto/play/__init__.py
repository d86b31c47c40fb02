"""Quarto for people: what they are shown, and the solver's verdicts."""
