"""The opening book: exact values of positions with a piece in hand and few pieces placed, up to symmetry."""

import functools
import io
import zipfile
import zlib
from pathlib import Path
from typing import Any, Self

import numpy as np

from fourfold.core import State
from fourfold.core.errors import FourfoldError
from fourfold.games.quarto.layout import NO_PIECE
from fourfold.games.quarto.symmetry import canonical
from fourfold.jit.decorators import unchecked

FORMAT_VERSION = 1
#: The most pieces placed in a book's positions, without and with squares.
MAX_PLACED, MAX_PLACED_WITH_SQUARES = 4, 2
#: By `squares`: the array that holds a file's format, and so says which game the book is for.
_VERSION_KEYS = ("quarto_book_version", "quarto_squares_book_version")
_MAX_ARRAY_BYTES = 2**21


@unchecked
def book_key(has: int, occupied: int, hand: int, squares: bool) -> int:
    """Pack a canonical form into 32 bits: its occupied cells, then the attributes of its at most four pieces."""
    has, occupied = canonical(has, occupied, hand, squares)
    attributes = 0
    for bit in range(64):
        if occupied >> bit % 16 & 1:
            attributes = attributes << 1 | has >> bit & 1
    return occupied << 16 | attributes


class Book:
    """Values for the player to act, by `book_key`. It answers only for states with the same `squares`."""

    def __init__(self, values: dict[int, int] | None = None, squares: bool = False) -> None:
        self.values, self.squares = values or {}, squares
        self.max_placed = MAX_PLACED_WITH_SQUARES if squares else MAX_PLACED
        self.is_shipped = False

    def __reduce__(self) -> tuple[object, ...]:
        """Copy and pickle the shipped book by reference."""
        return (shipped_book, (self.squares,)) if self.is_shipped else (Book, (self.values, self.squares))

    def value(self, state: State) -> int | None:
        """Return a live state's value, or None if the book does not settle it."""
        has, occupied, hand, available = (int(state[name]) for name in ("has", "occupied", "hand", "available"))
        squares = bool(state["squares"])
        if occupied.bit_count() > self.max_placed or squares != self.squares or not self.values:
            return None
        if hand != NO_PIECE:
            return self.values.get(book_key(has, occupied, hand, squares))
        replies = [
            self.values.get(book_key(has, occupied, piece, squares)) for piece in range(16) if available >> piece & 1
        ]
        return None if None in replies else -min(reply for reply in replies if reply is not None)

    def to_bytes(self) -> bytes:
        keys = sorted(self.values)
        file = io.BytesIO()
        arrays: dict[str, Any] = {
            _VERSION_KEYS[self.squares]: FORMAT_VERSION,
            "key_steps": np.diff(keys, prepend=0).astype("<u4"),  # Differences compress far better than keys.
            "values": np.array([self.values[key] for key in keys], np.int8),
        }
        np.savez_compressed(file, **arrays)
        return file.getvalue()

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with zipfile.ZipFile(path) as archive:
                if any(member.file_size > _MAX_ARRAY_BYTES for member in archive.infolist()):
                    raise ValueError
            with np.load(path, allow_pickle=False) as arrays:
                squares = _VERSION_KEYS[True] in arrays
                version = int(arrays[_VERSION_KEYS[squares]])
                if version == FORMAT_VERSION:
                    keys, values = np.cumsum(arrays["key_steps"], dtype=np.int64), arrays["values"]
                    if not np.isin(values, (-1, 0, 1)).all():
                        raise ValueError
                    return cls(dict(zip(keys.tolist(), values.tolist(), strict=True)), squares)
        except OSError as error:
            raise FourfoldError(f"cannot read the opening book {path}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error):
            raise FourfoldError(f"{path} is not an opening book, or is damaged") from None
        raise FourfoldError(f"{path} is an opening book of format {version}; this fourfold reads {FORMAT_VERSION}")


@functools.cache
def shipped_book(squares: bool = False) -> Book:
    """Return the opening book that comes with fourfold.

    Args:
        squares: Whether it is for the game in which 2×2 blocks are lines too.
    """
    book = Book.read(Path(__file__).with_name("book-squares.npz" if squares else "book.npz"))
    book.is_shipped = True
    return book
