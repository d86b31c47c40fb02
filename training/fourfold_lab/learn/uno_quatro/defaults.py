"""UNO Quatro's tuned settings for each trainer, where they differ from those in `Settings`."""

DEFAULTS = {
    "ppo": {"minutes": 4.0, "baselines": "greedy,careful"},
    "alphazero": {"minutes": 4.0, "envs": 128, "epochs": 6, "batch_size": 256, "trace_decay": 0.5},
}
