"""Reading the files that users write, and writing files whole or not at all."""

from __future__ import annotations

import codecs
import os
from pathlib import Path

from fourfold.core.errors import FourfoldError

PARTIAL_SUFFIX = ".partial"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, kind: str, limit: int) -> bytes:
    """Read a file of at most `limit` bytes. `kind` names it in errors, as in "settings file"."""
    try:
        with path.open("rb") as file:
            # A pipe or device reports no size, so the read is bounded too.
            too_large = os.fstat(file.fileno()).st_size > limit
            chunks, size = [], 0
            while not too_large and (chunk := file.read(2**22)):
                chunks.append(chunk)
                too_large = (size := size + len(chunk)) > limit
    except OSError as error:
        raise FourfoldError(f"cannot read the {kind} {path}: {error.strerror}") from None
    if too_large:
        raise FourfoldError(f"the {kind} {path} is over the limit of {limit // 2**20:,} MB")
    return b"".join(chunks)


def read_text(path: Path, kind: str, limit: int) -> str:
    """Read text saved as UTF-8, as UTF-16 or UTF-32 with a BOM, or in Windows-1252. Lines come back ended by LF."""
    data = read_bytes(path, kind, limit)
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise FourfoldError(f"the {kind} {path} is not text; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: Path, data: bytes | str) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the earlier one as it was."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(data.encode(errors="replace") if isinstance(data, str) else data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise FourfoldError(f"cannot write {path}: {error.strerror}") from error
    finally:
        if partial.exists():
            partial.unlink()


def check_writable(path: Path | None) -> None:
    """Refuse an output path before the long work whose result it is to hold."""
    if path is None:
        return
    if path.is_dir():
        raise FourfoldError(f"cannot write {path}: it is a folder")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not (path.exists() or os.access(folder, os.W_OK)):
        raise FourfoldError(f"cannot write {path}: {folder} is not a writable folder")
