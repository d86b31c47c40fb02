"""Networks, trainers, checkpoints and run folders."""
