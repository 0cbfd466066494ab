"""What all figures share: making one without a display, and saving it whole."""

from pathlib import Path
from typing import TYPE_CHECKING

from pod_logic.errors import PodLogicError
from pod_logic.files import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")


def figure_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise PodLogicError(f"cannot draw to {path}: the name must end in .png, .svg or .pdf")
    return suffix


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), dpi=130, layout="constrained")


def literal(text: str) -> str:
    """A name as Matplotlib must be given it, so that it is neither read as mathematics nor left out of a legend."""
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def save_figure(figure: "Figure", path: PathLike) -> None:
    format = figure_format(path)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=format)
