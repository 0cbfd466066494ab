"""Where each object stands on the map, and which legend character stands for it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pod_logic.errors import PodLogicError
from pod_logic.language.definitions import Piece
from pod_logic.language.maps import cells, place
from pod_logic.language.syntax import Const
from pod_logic.language.types import Int, Place, Value, default_value
from pod_logic.model.state import State
from pod_logic.model.task import Task

Cell = tuple[int, int]


class Token(NamedTuple):
    name: str
    character: str
    x: int
    y: int


class Board:
    """The map of a task. Tokens are listed from the bottom of the pile to the top."""

    def __init__(self, task: Task) -> None:
        self.task, world = task, task.world
        rows = task.problem.rows
        self.width, self.height = max(map(len, rows), default=0), len(rows)
        legend = world.settings.legend
        self._drawn = {place(legend[c], x, y).name: c for x, y, c in cells(rows) if c in legend}
        self._choices = {name: self._pieces_for(name) for name in world.objects if self._has_position(name)}
        # An object that the legend names is usually the agent, so it is drawn last.
        named = {piece.name for piece in legend.values() if not piece.is_class}
        names = sorted(self._choices, key=lambda name: (name in named, name in task.domain.constants))
        self.moving = [name for name in names if world.changing_attributes(name)]
        self.fixed = self._tokens((name for name in names if not world.changing_attributes(name)), world.initial)

    @staticmethod
    def of(task: Task) -> "Board":
        if not has_map(task):
            raise PodLogicError(f"{task.name} has no (:map ...) to draw")
        if Board not in task.cache:
            task.cache[Board] = Board(task)
        board: Board = task.cache[Board]
        return board

    def _has_position(self, name: str) -> bool:
        world = self.task.world
        attributes = world.attributes(name)
        return all(axis in attributes and isinstance(world.type_of((axis, (name,))), Int) for axis in "xy")

    def _pieces_for(self, name: str) -> list[tuple[str, Piece]]:
        """The legend's entries that could draw an object, the most specific first."""
        world = self.task.world
        owners = [(name, False), *((kind, True) for kind in world.domain.lineage(*world.objects[name]))]
        entries = sorted(world.settings.legend.items(), key=lambda entry: -len(entry[1].values))
        return [entry for owner in owners for entry in entries if (entry[1].name, entry[1].is_class) == owner]

    def _read(self, attribute: str, name: str, state: State) -> Value:
        return stored(self.task, (attribute, (name,)), state)

    def _character(self, name: str, state: State) -> str:
        def mismatches(entry: tuple[str, Piece]) -> int:
            given = ((attribute, expr.value) for attribute, expr in entry[1].values if isinstance(expr, Const))
            return sum(self._read(attribute, name, state) != value for attribute, value in given)

        choices = self._choices[name]
        if not choices:
            return self.kind(name)[0]
        # Where several characters say the same, the one on the map is kept.
        return min(choices, key=lambda entry: (mismatches(entry), entry[0] != self._drawn.get(name)))[0]

    def _tokens(self, names: Iterable[str], state: State) -> list[Token]:
        placed = ((name, self._read("x", name, state), self._read("y", name, state)) for name in names)
        return [
            Token(name, self._character(name, state), x, y)
            for name, x, y in placed
            if isinstance(x, int) and isinstance(y, int) and 0 <= x < self.width and 0 <= y < self.height
        ]

    def tokens(self, state: State) -> list[Token]:
        """The objects that can change and are on the map in this state."""
        return self._tokens(self.moving, state)

    def kind(self, name: str) -> str:
        """What a key calls an object: its name if the legend does, or else its class."""
        is_named = any(not piece.is_class for _, piece in self._choices[name])
        return name if is_named else self.task.world.objects[name][0]

    def key(self) -> dict[str, str]:
        """The characters that each kind of object may be drawn with, the topmost kind first."""
        names = [*reversed(self.moving), *(token.name for token in self.fixed)]
        return {self.kind(name): " ".join(self._characters(name)) for name in names}

    def _characters(self, name: str) -> list[str]:
        return [character for character, _ in self._choices[name]] or [self.kind(name)[0]]


def stored(task: Task, place: Place, state: State) -> Value:
    """What a place holds. Unlike the interpreter, this gives None for a number that has no value yet."""
    world = task.world
    rows = (state.tables if world.can_change(place) else world.static)[place[0]].rows
    return rows[place[1]] if place[1] in rows else default_value(world.type_of(place))


def has_map(task: Task) -> bool:
    return any(task.problem.rows)


def map_rows(task: Task, state: State, marks: Mapping[Cell, str] | None = None) -> list[str]:
    """The state drawn with the legend, top row first. `marks` puts a character of the caller's on some cells."""
    board = Board.of(task)
    drawn = {(token.x, token.y): token.character for token in (*board.fixed, *board.tokens(state))} | dict(marks or {})
    return ["".join(drawn.get((x, y), ".") for x in range(board.width)) for y in reversed(range(board.height))]
