"""A map as a figure."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from pod_logic.figures import literal, new_figure
from pod_logic.interop.drawing.board import Board, Cell, Token
from pod_logic.interop.drawing.palette import FLOOR, INK, SOLID, colours, tint
from pod_logic.model.state import State
from pod_logic.model.task import Task

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure
    from matplotlib.path import Path

Arrow = tuple[float, float] | str
_BOARD_INCHES, _CELL_INCHES = 7.0, 0.6


class MapPicture:
    """A figure that holds the fixed objects of a map, on which any number of states can be drawn in turn."""

    def __init__(self, task: Task) -> None:
        self.board = board = Board.of(task)
        cell = min(_CELL_INCHES, _BOARD_INCHES / max(board.width, board.height))
        self.figure = new_figure(max(board.width * cell, 4) + 0.6, board.height * cell + 1.3)
        self.axes = axes = self.figure.add_subplot()
        axes.set(xlim=(-0.5, board.width - 0.5), ylim=(-0.5, board.height - 0.5), aspect="equal", facecolor=FLOOR)
        axes.spines[:].set_visible(False)
        axes.locator_params(integer=True, min_n_ticks=1)
        axes.tick_params(length=0, labelsize=7, labelcolor="0.45")
        lines = {"colors": "white", "linewidth": min(1, 4 * cell), "zorder": 0}
        axes.hlines([y - 0.5 for y in range(1, board.height)], -0.5, board.width - 0.5, **lines)  # type: ignore[arg-type]
        axes.vlines([x - 0.5 for x in range(1, board.width)], -0.5, board.height - 0.5, **lines)  # type: ignore[arg-type]

        # What is drawn with a sign such as "#" is taken to be solid, and needs no letter.
        self._solid = {board.kind(each.name) for each in board.fixed if each.character in "#|+-=_█"}
        self._colours = colours(kind for kind in board.key() if kind not in self._solid)
        self._draw_fixed()
        self._draw_key()

    def _draw_fixed(self) -> None:
        from matplotlib.path import Path

        shapes, letters = [], []
        for name, character, x, y in self.board.fixed:
            colour = self._colours.get(self.board.kind(name))
            shapes.append((_placed(Path.unit_rectangle(), x - 0.5, y - 0.5, 1), tint(colour) if colour else SOLID))
            if colour:
                letters.append((_placed(_glyph(character), x, y, 0.62), colour))
        self._add(shapes, edgecolors="face", linewidths=0.3)
        self._add(letters, linewidths=0)

    def _draw_key(self) -> None:
        from matplotlib.lines import Line2D

        moving, handles = set(map(self.board.kind, self.board.moving)), []
        for kind, characters in self.board.key().items():
            colour, label = self._colours.get(kind, SOLID), literal(f"{kind} ({characters})")
            fill = colour if kind in moving or kind in self._solid else tint(colour)
            handles.append(Line2D([], [], ls="", marker="o" if kind in moving else "s", ms=9, color=fill, label=label))
        columns = max(2, int(self.figure.get_figwidth() / 1.6))
        self.figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False, fontsize=9)

    def _add(self, shapes: Sequence[tuple["Path", str]], **style: Any) -> "Artist":
        from matplotlib.collections import PathCollection

        collection = PathCollection([path for path, _ in shapes], facecolors=[fill for _, fill in shapes], **style)
        return self.axes.add_collection(collection, autolim=False)

    def draw(self, state: State) -> list["Artist"]:
        """Add the objects that can change, and return what was added."""
        from matplotlib.path import Path

        piles: dict[Cell, list[Token]] = defaultdict(list)
        for token in self.board.tokens(state):
            piles[token.x, token.y].append(token)
        shapes = []
        for (x, y), pile in piles.items():
            # Objects that share a cell shrink to fit it, and those that look alike are drawn once.
            looks = dict.fromkeys((self.board.kind(token.name), token.character) for token in reversed(pile))
            side = math.ceil(math.sqrt(len(looks)))
            size = 1.22 / side if len(looks) == 2 else 1 / side
            for index, (kind, character) in enumerate(looks):
                row, column = (index, index) if len(looks) == 2 else divmod(index, side)
                spread = (1 - size) / max(side - 1, 1)
                centre = x + (column - (side - 1) / 2) * spread, y - (row - (side - 1) / 2) * spread
                shapes.append((_placed(Path.unit_circle(), *centre, 0.45 * size), self._colours.get(kind, SOLID)))
                shapes.append((_placed(_glyph(character), *centre, 0.62 * size), "white"))
        return [self._add(shapes, linewidths=0, zorder=3)]

    def draw_arrows(self, arrows: Mapping[Cell, Arrow]) -> None:
        from matplotlib.path import Path
        from matplotlib.transforms import Affine2D

        half = [(-0.33, 0.045), (0.05, 0.045), (0.05, 0.17)]
        outline = Path([*half, (0.35, 0), *((x, -y) for x, y in reversed(half)), half[0]], closed=True)
        shapes = []
        for (x, y), arrow in arrows.items():
            if isinstance(arrow, str):
                shape = _glyph(arrow)
                shapes.append(_placed(shape, x, y, min(0.5, 0.9 / max(shape.get_extents().width, 1))))
            elif any(arrow):
                turned = outline.transformed(Affine2D().rotate(math.atan2(arrow[1], arrow[0])))
                shapes.append(_placed(turned, x, y, 1))
            else:
                shapes.append(_placed(Path.unit_circle(), x, y, 0.08))
        self._add([(shape, INK) for shape in shapes], linewidths=0, zorder=4)


@cache
def _glyph(text: str) -> "Path":
    """The outline of a text, one unit high and centred. Outlines scale with the cells, which fonts do not."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.textpath import TextPath

    if not text.strip():
        return Path([(0, 0)])
    outline = TextPath((0, 0), literal(text), size=1, prop=FontProperties(weight="bold"))
    box = outline.get_extents()
    return _placed(outline, -(box.x0 + box.x1) / 2, -(box.y0 + box.y1) / 2, 1)


def _placed(path: "Path", x: float, y: float, scale: float) -> "Path":
    from matplotlib.path import Path

    return Path(path.vertices * scale + [x, y], path.codes)  # type: ignore[operator]


def map_figure(task: Task, state: State, arrows: Mapping[Cell, Arrow] | None = None) -> "Figure":
    """The state on its map. `arrows` gives some cells a direction (dx, dy) or a short label."""
    picture = MapPicture(task)
    picture.draw(state)
    picture.draw_arrows(arrows or {})
    return picture.figure
