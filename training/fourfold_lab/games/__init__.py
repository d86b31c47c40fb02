"""What training, evaluation and play know about each game. Shared code reaches it through `kits.kit_for`."""
