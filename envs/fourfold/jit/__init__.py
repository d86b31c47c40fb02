"""All that knows numba: decorators, the disk cache, and bit and vector operations."""
