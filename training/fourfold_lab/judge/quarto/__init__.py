"""Judging against exact Quarto values: grading, position files and the opening book."""
