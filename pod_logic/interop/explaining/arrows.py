"""An option's action on each cell of a map."""

from collections import Counter
from heapq import heappop, heappush
from itertools import count
from math import atan2, pi
from typing import TYPE_CHECKING

from pod_logic.errors import PodLogicError
from pod_logic.figures import literal
from pod_logic.interop.drawing import map_figure, map_rows
from pod_logic.interop.drawing.board import Board, Cell, stored
from pod_logic.learning.following import follow
from pod_logic.model.state import Action, State
from pod_logic.policies.protocol import BoundOption

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ARROWS = "→↗↑↖←↙↓↘"
_UNDEFINED = "?"
# On a larger map only the cells nearest the agent get an arrow.
_MOST_CELLS = 2500


class Arrows:
    """What the option would do if the agent went to each cell and all else changed as little as possible."""

    def __init__(self, option: BoundOption, step: int = 0) -> None:
        self.task = task = option.task
        self.name, self.step = option.name, step
        episode = follow(task, [option], max_steps=max(step, 1))
        if episode.steps < step:
            raise PodLogicError(f"the option stops after {episode.steps} step(s) in {task.name}, before step {step}")
        self.state = episode.states[step]
        self._agent = self._find_agent()
        self._letters: dict[str, str] = {}
        states = self._states() if self._agent else {}
        self._marks = {cell: self._mark(option, state) for cell, state in states.items() if task.actions(state)}

    def _cell(self, name: str, state: State) -> Cell:
        x, y = (stored(self.task, (axis, (name,)), state) for axis in "xy")
        assert isinstance(x, int) and isinstance(y, int)
        return x, y

    def _successors(self, state: State) -> list[State]:
        return [after for action in self.task.actions(state) for _, after, _ in self.task.outcomes(state, action)]

    def _find_agent(self) -> str | None:
        """The object that the most actions move. Of equals, the one drawn on top."""
        tokens, afters = Board.of(self.task).tokens(self.state)[::-1], self._successors(self.state)
        moves = Counter({t.name: sum(self._cell(t.name, after) != (t.x, t.y) for after in afters) for t in tokens})
        return moves.most_common(1)[0][0] if moves else None

    def _states(self) -> dict[Cell, State]:
        assert self._agent
        board, base, order = Board.of(self.task), set(self.state.facts().items()), count()
        found: dict[Cell, State] = {}
        queue = [(0, next(order), self.state)]
        while queue and len(found) < _MOST_CELLS:
            state = heappop(queue)[2]
            x, y = self._cell(self._agent, state)
            if (x, y) not in found and 0 <= x < board.width and 0 <= y < board.height:
                found[x, y] = state
                for after in self._successors(state):
                    changes = sum(place[1] != (self._agent,) for place, _ in base ^ set(after.facts().items()))
                    heappush(queue, (changes, next(order), after))
        return found

    def _mark(self, option: BoundOption, state: State) -> Cell | str:
        assert self._agent
        advice = option.distribution(state)
        if not advice:
            return _UNDEFINED
        action = max(advice, key=lambda each: advice[each])
        likeliest = max(self.task.outcomes(state, action), key=lambda outcome: outcome[0])[1]
        (x, y), (to_x, to_y) = self._cell(self._agent, state), self._cell(self._agent, likeliest)
        return (to_x - x, to_y - y) if (x, y) != (to_x, to_y) else self._letter(action)

    def _letter(self, action: Action) -> str:
        """A character for an action that does not move the agent, which nothing else on the map has."""
        if action.name not in self._letters:
            taken = {
                *self.task.world.settings.legend,
                *self._letters.values(),
                *"".join(map_rows(self.task, self.state)),
            }
            choices = (each for each in f"{action.name}123456789" if each.isalnum() and each not in taken)
            self._letters[action.name] = next(choices, "*")
        return self._letters[action.name]

    @property
    def key(self) -> dict[str, str]:
        """What each mark means that is not an arrow."""
        undefined = {_UNDEFINED: "undefined"} if _UNDEFINED in self._marks.values() else {}
        return {letter: name for name, letter in self._letters.items()} | undefined

    @property
    def title(self) -> str:
        return f"{self.name} in {self.task.name}, " + (f"after {self.step} steps" if self.step else "at the start")

    def state_rows(self) -> list[str]:
        return map_rows(self.task, self.state)

    def rows(self) -> list[str]:
        def character(mark: Cell | str) -> str:
            return mark if isinstance(mark, str) else _ARROWS[round(atan2(mark[1], mark[0]) / pi * 4) % 8]

        return map_rows(self.task, self.state, {cell: character(mark) for cell, mark in self._marks.items()})

    def figure(self) -> "Figure":
        figure = map_figure(self.task, self.state, self._marks)
        key = ", ".join(f"{mark}: {meaning}" for mark, meaning in self.key.items())
        figure.suptitle(literal(f"{self.title}\n{key}".strip()), size=11)
        return figure
