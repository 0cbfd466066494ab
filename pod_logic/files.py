"""Reading users' text, and writing results so that a failure never leaves half a file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pod_logic.errors import LimitError, PodLogicError
from pod_logic.limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]


def read_text(path: PathLike) -> str:
    """The text of a UTF-8 or UTF-16 file. Other bytes, as in Latin-1 comments, become U+FFFD."""
    try:
        with open(path, "rb") as file:
            # A pipe has no size.
            data = file.read(min(os.fstat(file.fileno()).st_size or MAX_FILE_BYTES, MAX_FILE_BYTES) + 1)
    except OSError as error:
        raise PodLogicError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"{path} is larger than the file size limit of {MAX_FILE_BYTES >> 20} MB")
    return data.decode(json.detect_encoding(data), errors="replace")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` if the block succeeds and is removed if not."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise PodLogicError(f"cannot write {path}: it is a folder")
    scratch = target.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # A device or a pipe must not be replaced.
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with open(scratch, "rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PodLogicError(f"cannot write {path}: {error.strerror or error}") from None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")
