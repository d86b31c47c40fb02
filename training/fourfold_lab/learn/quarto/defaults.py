"""Quarto's tuned settings for each trainer, where they differ from those in `Settings`."""

DEFAULTS = {
    "ppo": {"minutes": 2.0},
    "alphazero": {"minutes": 2.0, "envs": 128, "epochs": 6, "batch_size": 256, "opening": 16, "trace_decay": 0.5},
}
