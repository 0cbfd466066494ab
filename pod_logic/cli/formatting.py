"""`fmt`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from pod_logic.cli.arguments import PATH
from pod_logic.cli.display import note, say
from pod_logic.errors import PodLogicError
from pod_logic.files import read_text, replacing

_SUFFIXES = (".oomdp", ".pddl")


@click.command()
@click.argument("files", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if a file would change.")
def fmt(files: Sequence[Path], check: bool) -> None:
    """Lay files out in one style, in place. Comments, maps and line breaks are kept.

    A FILE may be a folder, or - to filter standard input.
    """
    from pod_logic.language.diagnostics import LanguageError

    failed = False
    for path in (path for file in files for path in _files_in(file)):
        try:
            if _format_file(path, check):
                say(f"{'would format' if check else 'formatted'} {path}")
                failed |= check
        except PodLogicError as error:
            note(str(error) if isinstance(error, LanguageError) else f"error: {error}")
            failed = True
    sys.exit(int(failed))


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES and each.is_file())
    return sorted(each for each in found if not any(part.startswith(".") for part in each.relative_to(path).parts))


def _format_file(path: Path, check: bool) -> bool:
    """Whether there is a change to tell of."""
    if str(path) == "-":
        data = sys.stdin.buffer.read()
        formatted = _format_bytes(data, "<stdin>")
        if not check:
            sys.stdout.buffer.write(formatted)
        return check and formatted != data
    read_text(path)  # Refuses what is unreadable or too large.
    data = path.read_bytes()
    formatted = _format_bytes(data, str(path))
    if formatted != data and not check:
        with replacing(path) as scratch:
            scratch.write_bytes(formatted)
    return formatted != data


def _format_bytes(data: bytes, name: str) -> bytes:
    """Keeps the encoding, and any bytes that are not text in it, such as those of a Latin-1 comment."""
    from pod_logic.language.formatter import format_text

    encoding = json.detect_encoding(data)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError:
        raise PodLogicError(f"{name} is not UTF-8 or UTF-16 text, so it is left as it is") from None
    formatted = format_text(text, name)
    return data if formatted == text else formatted.encode(encoding, errors)
