"""The training loop, run folders and the algorithms."""
