"""Naive versions of the games and baselines, written from the rules alone, to check the compiled ones against."""
