"""Training, evaluation and play for fourfold."""
