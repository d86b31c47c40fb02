"""What training knows about UNO Quatro: its computed features and its tuned defaults."""
