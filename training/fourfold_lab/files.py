"""Reading the files that users write, and writing files without destroying any."""

import contextlib
import itertools
import math
import os
import re
import shutil
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fourfold.core.errors import FourfoldError, prefixed_errors

PARTIAL_SUFFIX = ".partial"


class FileKind(NamedTuple):
    #: What errors call it.
    title: str
    #: A regular expression for how such a file begins.
    beginning: bytes


KINDS = {
    "blank": FileKind("blank", rb"\s*\Z"),
    "report": FileKind("an HTML page", rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)"),
    "record": FileKind("a game record in UTF-8", rb'(?s).*"format": ?"fourfold-game"|\{("f[a-z":-]{0,20}|")?\Z'),
    "plot": FileKind("a picture", rb"(?s)\x89PNG|%PDF|(<\?xml.*)?<svg"),
    "csv": FileKind("a table that --csv wrote", rb'(\xef\xbb\xbf)?("\w+",)+"positions","failures","warnings"\r?\n'),
    "gif": FileKind("a GIF", rb"GIF8"),
    "book": FileKind("an opening book", rb"(?s)PK\x03\x04.{26}\w+\.npy"),
    "solved": FileKind("a file of solved positions", rb"# fourfold solved"),
    "traps": FileKind("a file of traps", rb"(\xef\xbb\xbf)?# fourfold traps"),
    "checkpoint": FileKind("a plain checkpoint", rb'(?s).{4}\0{4}\{"(?=.*"fourfold-checkpoint")(?!.*"trainer/)'),
    "safetensors": FileKind("a safetensors file", rb"(?s).{4}\0{4}\{"),
    "torch": FileKind("a file of torch.save", rb"(?s)PK\x03\x04.{26}[^/]{1,300}/data\.pkl|\x80\x02\x8a\x0al\xfc"),
    "zip": FileKind("a zip", rb"PK\x03\x04"),
    "onnx": FileKind("an ONNX model", rb"(?s)\x08.[\x12\x1a\x22\x28\x32\x3a]"),
}


class HeldError(FourfoldError):
    """Windows will not replace a file that a program has open."""


def read_bytes(path: Path, kind: str, limit: int) -> bytes:
    """Read a file of at most `limit` bytes. `kind` names it in errors, as in "settings file"."""
    with prefixed_errors(f"cannot read the {kind} {path}"), path.open("rb") as file:
        # A pipe or device reports no size, so the read is bounded too.
        too_large = os.fstat(file.fileno()).st_size > limit
        chunks = []
        size = 0
        while not too_large and (chunk := file.read(2**22)):
            chunks.append(chunk)
            size += len(chunk)
            too_large = size > limit
    if too_large:
        raise FourfoldError(f"the {kind} {path} is over the limit of {limit // 2**20:,} MB")
    return b"".join(chunks)


def read_text(path: Path, kind: str, limit: int) -> str:
    """Read a text file. Its lines come back ended by LF, and without byte order marks."""
    from charset_normalizer import from_bytes

    # Positions look like no language, so the library is given no sample to judge by.
    data = read_bytes(path, kind, limit)
    encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
    text = from_bytes(data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=encodings).best()
    if text is None or "\0" in str(text):
        raise FourfoldError(f"the {kind} {path} is not text; save it as UTF-8")
    return str(text).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def is_kind(path: Path, kind: str) -> bool:
    """Tell whether a file begins as one of `KINDS` does."""
    with path.open("rb") as file:
        return re.match(KINDS[kind].beginning, file.read(2**16)) is not None


def write_whole(path: Path, data: bytes | str) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the earlier one as it was.

    A symbolic link stays, and its target is replaced. The file keeps its mode.
    """
    data = data.encode(errors="replace") if isinstance(data, str) else data
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:50]}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            path.write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            with contextlib.suppress(OSError):  # There may be no earlier file, or no modes on this disk.
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        for _ in range(20):  # A virus scanner or a quick reader soon lets go.
            try:
                partial.replace(target)
                return
            except OSError as error:
                if getattr(error, "winerror", None) not in (5, 32):  # Access denied, and a sharing violation.
                    raise
            time.sleep(0.05)
        raise HeldError(f"cannot write {path}: another program has it open, or it is read-only")
    except OSError as error:
        raise FourfoldError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def check_outputs(inputs: Iterable[Path | None] = (), **outputs: str | os.PathLike[str] | None) -> None:
    """Refuse, before the work, an output that cannot be written or would destroy something.

    Each keyword is one of `KINDS`, as in `check_outputs([positions], report=path)`. An output may replace only a file
    of its own kind, and never an input or another output. None is passed over.
    """
    paths = {kind: Path(path) for kind, path in outputs.items() if path is not None}
    for (kind, path), (other_kind, other) in itertools.combinations(paths.items(), 2):
        if _same_file(path, other):
            raise FourfoldError(f"cannot write both the {kind} and the {other_kind} to {path}")
    for kind, path in paths.items():
        with prefixed_errors(f"cannot write {path}"):
            problem = _problem(path, kind, inputs)
            if problem:
                raise FourfoldError(problem)


def _problem(path: Path, kind: str, inputs: Iterable[Path | None]) -> str | None:
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if path.is_file():
        if any(each and _same_file(path, each) for each in inputs):
            return "it is also an input"
        if not (is_kind(path, kind) or is_kind(path, "blank")):
            return f"it exists and is not {KINDS[kind].title}, so it is left as it is; choose another file"
    if path.exists() and (kind == "record" or not path.is_file()):  # These are written in place.
        return None
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    return None if folder.is_dir() and os.access(folder, os.W_OK) else f"{folder} is not a writable folder"


def _same_file(first: Path, second: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):  # They may not exist yet.
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
