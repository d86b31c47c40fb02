"""The path by which the SB3 zips of version 0.1.0 name their policy."""
