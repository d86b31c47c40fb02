"""The opening book: exact values of positions with a piece in hand and few pieces placed, up to symmetry."""

from __future__ import annotations

import functools
import io
import zipfile
import zlib
from pathlib import Path

import numpy as np

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError
from fourfold.games.quarto.layout import NO_PIECE
from fourfold.games.quarto.symmetry import canonical
from fourfold.jit.decorators import compiled

FORMAT_VERSION = 1
MAX_PLACED = 4
SHIPPED = Path(__file__).with_name("book.npz")
_MAX_ARRAY_BYTES = 2**21


@compiled
def book_key(has: int, occupied: int, hand: int) -> int:
    """Pack a canonical form into 32 bits: its occupied cells, then the attributes of its at most four pieces."""
    has, occupied = canonical(has, occupied, hand)
    attributes = 0
    for bit in range(64):
        if occupied >> bit % 16 & 1:
            attributes = attributes << 1 | has >> bit & 1
    return occupied << 16 | attributes


class Book:
    """Values for the player to act, by `book_key`. A book that is still being built lacks some."""

    def __init__(self, values: dict[int, int] | None = None) -> None:
        self.values = values or {}
        self.is_shipped = False

    def __reduce__(self) -> tuple[object, ...]:
        """Copy and pickle the shipped book by reference."""
        return (shipped_book, ()) if self.is_shipped else (Book, (self.values,))

    def value(self, state: State) -> int | None:
        """Return a live state's value, or None if the book does not settle it."""
        has, occupied, hand, available = (int(state[name]) for name in ("has", "occupied", "hand", "available"))
        if occupied.bit_count() > MAX_PLACED or not self.values:
            return None
        if hand != NO_PIECE:
            return self.values.get(book_key(has, occupied, hand))
        replies = [self.values.get(book_key(has, occupied, piece)) for piece in range(16) if available >> piece & 1]
        return None if None in replies else -min(reply for reply in replies if reply is not None)

    def to_bytes(self) -> bytes:
        keys = sorted(self.values)
        file = io.BytesIO()
        np.savez_compressed(
            file,
            quarto_book_version=FORMAT_VERSION,
            key_steps=np.diff(keys, prepend=0).astype("<u4"),  # Differences compress far better than keys.
            values=np.array([self.values[key] for key in keys], np.int8),
        )
        return file.getvalue()

    @classmethod
    def read(cls, path: Path) -> Book:
        try:
            with zipfile.ZipFile(path) as archive:
                if any(member.file_size > _MAX_ARRAY_BYTES for member in archive.infolist()):
                    raise ValueError
            with np.load(path, allow_pickle=False) as arrays:
                version = int(arrays["quarto_book_version"])
                if version == FORMAT_VERSION:
                    keys, values = np.cumsum(arrays["key_steps"], dtype=np.int64), arrays["values"]
                    if not np.isin(values, (-1, 0, 1)).all():
                        raise ValueError
                    return cls(dict(zip(keys.tolist(), values.tolist(), strict=True)))
        except OSError as error:
            raise FourfoldError(f"cannot read the opening book {path}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
            raise FourfoldError(f"{path} is not an opening book, or is damaged") from None
        raise FourfoldError(f"{path} is an opening book of format {version}; this fourfold reads {FORMAT_VERSION}")


@functools.cache
def shipped_book() -> Book:
    book = Book.read(SHIPPED)
    book.is_shipped = True
    return book
