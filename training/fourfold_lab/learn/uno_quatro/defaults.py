"""UNO Quatro's tuned settings for each trainer, where they differ from those in `Settings`."""

DEFAULTS = {
    "ppo": {"minutes": 4.0, "entropy": 0.01, "baselines": "greedy,careful", "baseline_share": 0.4},
    "alphazero": {"minutes": 4.0, "batch_size": 256, "epochs": 6, "envs": 64, "simulations": 16, "buffer": 8000},
}
