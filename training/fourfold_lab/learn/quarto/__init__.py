"""What training knows about Quarto: its computed features and its tuned defaults."""
