"""Where `Workers` sends its jobs: local processes or a Ray cluster."""
