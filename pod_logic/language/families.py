"""Draws one member of a family of problems."""

from dataclasses import replace
from fractions import Fraction
from itertools import count
from random import Random

from pod_logic.language.arithmetic import exact
from pod_logic.language.definitions import Piece, Problem
from pod_logic.language.diagnostics import Diagnostic, LanguageError
from pod_logic.language.maps import EMPTY, cells, place, placements
from pod_logic.language.syntax import Const, Expr, Op
from pod_logic.language.types import Place, Value

# A drawn real has this many possible steps, so that it prints exactly in a few digits.
_REAL_STEPS = 10**6


def is_random(problem: Problem) -> bool:
    """Whether the seed makes a difference."""
    drawn = {character for row in problem.rows for character in row}
    pieces = (piece for character, piece in problem.in_force.legend.items() if character in drawn)
    return bool(problem.scatters or problem.drawn) or any(map(_has_draws, pieces))


def _has_draws(piece: Piece) -> bool:
    return any(isinstance(value, Op) for _, value in piece.values)


def draw(family: Problem, seed: int, attempt: int = 0) -> Problem:
    """A plain problem: the same one for the same family, seed and attempt."""
    if not is_random(family):
        return replace(family, parameters={})
    return _Draw(family, Random(f"{seed}/{attempt}")).member(seed)


class _Draw:
    def __init__(self, family: Problem, random: Random) -> None:
        self.family = family
        self.random = random
        self.objects = dict(family.objects)
        self.init = dict(family.init)
        self.grid = [list(row) for row in family.rows]
        self.legend = family.in_force.legend

    def member(self, seed: int) -> Problem:
        family = self.family
        # Scatters with fewer kinds of cell go first, so that the others cannot crowd them out.
        for scatter in sorted(family.scatters, key=lambda each: len(each.characters or "")):
            if scatter.characters is None:
                self._create(scatter.piece, scatter.count)
                continue
            free = [(x, y) for x, y, character in cells(self._rows()) if character in scatter.characters]
            if len(free) < scatter.count:
                raise LanguageError([Diagnostic(scatter.span, "error", "the other scatters leave too few free cells")])
            for _ in range(scatter.count):
                self._put(scatter.piece, *free.pop(self._below(len(free))))
        for target, expr in family.drawn.items():
            self._set(target, expr)

        own_legend = dict(family.settings.legend)
        for name, piece, _, _ in placements(self._rows(), self.legend):
            for attribute, expr in piece.values:
                if isinstance(expr, Op):
                    self._set((attribute, (name,)), expr)
        for character, piece in self.legend.items():
            if _has_draws(piece):
                own_legend[character] = replace(piece, values=tuple(v for v in piece.values if isinstance(v[1], Const)))
        rows = tuple("".join(c if c in self.legend or c in EMPTY else "." for c in row) for row in self.grid)
        name = "-".join(
            [family.name, *(f"{key}-{value}".replace("/", "_") for key, value in family.parameters.items())]
        )
        settings = replace(family.settings, legend=own_legend)
        return Problem(f"{name}-seed-{seed}", family.domain, self.objects, self.init, rows, settings, span=family.span)

    def _rows(self) -> list[str]:
        return ["".join(row) for row in self.grid]

    def _below(self, bound: int) -> int:
        # Only `random()` is promised to give the same numbers in every version of Python.
        return min(bound - 1, int(self.random.random() * bound))

    def _create(self, piece: Piece, amount: int) -> None:
        taken = self.family.domain.constants
        names = (name for n in count(1) if (name := f"{piece.name}-{n}") not in self.objects and name not in taken)
        for _ in range(amount):
            self._declare(next(names) if piece.is_class else piece.name, piece)

    def _put(self, piece: Piece, x: int, y: int) -> None:
        """Draw the piece if the legend can, so that a generated file shows it on the map."""
        character = next((key for key, each in self.legend.items() if each == piece), None)
        self.grid[len(self.grid) - 1 - y][x] = character or "\n"
        if character is None:
            name = place(piece, x, y).name
            self._declare(name, piece)
            self.init["x", (name,)], self.init["y", (name,)] = x, y

    def _declare(self, name: str, piece: Piece) -> None:
        if piece.is_class:
            self.objects[name] = (piece.name,)
        for attribute, expr in piece.values:
            self._set((attribute, (name,)), expr)

    def _set(self, target: Place, expr: Expr) -> None:
        value = self._value(expr)
        if value is not None and value is not False:
            self.init[target] = value

    def _value(self, expr: Expr) -> Value:
        match expr:
            case Op("uniform-whole", (Const(int(low)), Const(int(high)))):
                return low + self._below(high - low + 1)
            case Op("uniform", (Const(int() | Fraction() as low), Const(int() | Fraction() as high))):
                return exact(low + (high - low) * Fraction(1 + self._below(_REAL_STEPS), _REAL_STEPS))
        assert isinstance(expr, Const)
        return expr.value
