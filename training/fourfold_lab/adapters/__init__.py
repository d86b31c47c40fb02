"""What other RL frameworks need to train on the games, and to have the result scored. Each module imports its own."""
