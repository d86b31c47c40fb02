"""Monte Carlo tree search, written once for any game."""
