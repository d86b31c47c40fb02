"""Exact Quarto: the solver, its opening book and the `perfect` agent."""
