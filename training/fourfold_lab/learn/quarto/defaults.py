"""Quarto's tuned settings for each trainer, where they differ from those in `Settings`."""

DEFAULTS = {
    "ppo": {"minutes": 2.0, "trace_decay": 0.7},
    "alphazero": {
        "minutes": 2.0,
        "learning_rate": 3e-3,
        "batch_size": 256,
        "epochs": 4,
        "envs": 128,
        "trace_decay": 0.3,
        "value_scale": 1.0,
        "opening": 16,
    },
}
