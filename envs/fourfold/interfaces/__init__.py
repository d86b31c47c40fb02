"""The batch, PettingZoo and Gymnasium interfaces, each written once for any game."""
