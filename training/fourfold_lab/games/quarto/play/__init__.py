"""Quarto for people: typed moves, what they are shown, and the solver's verdicts."""
