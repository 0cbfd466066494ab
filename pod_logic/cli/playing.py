"""`play`."""

import io
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from json import detect_encoding
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pod_logic.cli.arguments import PATH, check_output, json_option, seed_option, with_loader
from pod_logic.cli.display import note, number_text, say, say_fields, say_json
from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.files import read_text, write_text

if TYPE_CHECKING:
    from pod_logic.interop.playing.session import Session

_MOST_LISTED = 40
_HELP = """\
ACTION           take it: (move a b), move a b, or its number in the list
undo [N]         take back the last N actions
reset            go back to the start
why ACTION       say why it is not available; "why" alone says what the goal still needs
eval EXPRESSION  the value of a condition or a term, such as (x cab)
actions [TEXT]   list the available actions, or those that hold TEXT
state            show the state
plan             list the actions taken
quit             stop; so does Ctrl-D
Where an action has a command's name, write the command with a colon, as in :undo."""


@click.command()
@click.argument("problem")
@click.option("--actions", type=PATH, metavar="FILE", help="Take the actions of a plan file, as from a pipe.")
@click.option("--plan", type=PATH, metavar="FILE", help="Write the actions in the IPC format.")
@seed_option
@json_option
@with_loader
def play(problem: str, loader: Any, actions: Path | None, plan: Path | None, seed: int, json: bool) -> None:
    """Step through a problem in the terminal, or take actions from a pipe."""
    from pod_logic.interop.playing.session import Session
    from pod_logic.model.state import plan_text

    check_output(plan)
    task = loader.task(problem)
    session = Session(task, seed)
    if actions or not sys.stdin.isatty():
        player = _Player(session, (lambda text: None) if json else say)
        player.follow(str(actions or "<stdin>"), read_text(actions).splitlines() if actions else _piped_lines())
    else:
        _Player(session, note if json else say).converse()
    if plan:
        cost = -session.total_reward if task.objective.counts_costs else None
        write_text(plan, plan_text([move.action for move in session.moves], cost))
    if json:
        moves = [{"action": str(m.action), "reward": m.reward, "changes": m.changes} for m in session.moves]
        say_json(session.summary() | {"moves": moves, "state": str(session.state)})
    else:
        say()
        say_fields(session.summary())


def _piped_lines() -> Iterable[str]:
    """Lines as they arrive, so that another program can take turns with this one."""
    stream: Any = sys.stdin.buffer
    return io.TextIOWrapper(stream, detect_encoding(stream.peek(4)[:4]), errors="replace")


class _Player:
    def __init__(self, session: "Session", write: Callable[[str], None]) -> None:
        self._session, self._task, self._write = session, session.task, write
        self._stopped = False
        self._commands: dict[str, Callable[[str], None]] = {
            "undo": self._undo,
            "reset": lambda _: self._undo(str(len(session.moves))) if session.moves else None,
            "why": self._why,
            "eval": self._evaluate,
            "actions": self._list_actions,
            "state": lambda _: self._show_state(),
            "plan": lambda _: write("\n".join(str(move.action) for move in session.moves) or "no actions yet"),
            "help": lambda _: write(_HELP),
            "quit": lambda _: setattr(self, "_stopped", True),
        }

    def follow(self, name: str, lines: Iterable[str]) -> None:
        for number, line in enumerate(lines, 1):
            try:
                self._obey(line)
            except PodLogicError as error:
                raise PodLogicError(f"{name}:{number}:1: error: {error}") from None
            sys.stdout.flush()
            if self._stopped:
                break
        self._write("")
        self._show_state()

    def converse(self) -> None:
        with suppress(ImportError):  # Windows has line editing without it.
            import readline

            readline.set_completer(self._complete)
            readline.set_completer_delims(" ()")
            readline.parse_and_bind("tab: complete")
        self._write(f"{self._task.name}: {self._task.objective}.\nType an action or its number, or help.")
        shown = None
        while not self._stopped:
            if shown != (shown := (len(self._session.moves), self._session.state)):
                self._write("")
                self._show_state()
                self._list_actions("", _MOST_LISTED)
            try:
                self._obey(input("> "))
            except (EOFError, KeyboardInterrupt):
                self._write("")
                break
            except PodLogicError as error:
                note(str(error))

    def _complete(self, start: str, index: int) -> str | None:
        words = dict.fromkeys([*self._task.domain.actions, *self._commands, *self._task.objects])
        return [*(f"{word} " for word in words if word.startswith(start) and word.isprintable()), None][index]

    def _obey(self, line: str) -> None:
        from pod_logic.interop.playing.plans import read_action, split_steps

        first, rest = [*line.partition(";")[0].lower().split(None, 1), "", ""][:2]
        known = self._task.domain.actions
        if first not in known and (command := self._commands.get(first.removeprefix(":"))):
            return command(rest.strip())
        if first and not rest and first not in known and first.isdecimal():
            available = self._task.actions(self._session.state)
            if len(first) > 9 or not 1 <= int(first) <= len(available):
                raise PodLogicError(f"there is no action {first[:60]}: {len(available)} are available")
            return self._do(available[int(first) - 1])
        if first and "(" not in line and first not in known:
            raise unknown_name("action or command", first[:60], [*known, *self._commands])
        for step in split_steps(line):
            self._do(read_action(self._task, step))

    def _do(self, action: Any) -> None:
        from pod_logic.interop.drawing.text import wrapped

        move = self._session.do(action)
        self._write(f"{len(self._session.moves)}. {action}  reward {number_text(move.reward)}")
        changes = [f"{text}," for text in move.changes[:-1]] + move.changes[-1:]
        for line in wrapped(changes or ["no change"]):
            self._write(f"   {line}")

    def _undo(self, count: str) -> None:
        if count and not (count.isdecimal() and len(count) < 10):
            raise PodLogicError(f"undo takes a number of actions, not '{count[:60]}'")
        undone = self._session.undo(int(count or 1))
        self._write(f"undid {undone[0].action if len(undone) == 1 else f'{len(undone)} actions'}")

    def _why(self, text: str) -> None:
        from pod_logic.interop.playing.plans import read_action, split_steps
        from pod_logic.interop.playing.reasons import why_false, why_unavailable

        task, state, goal = self._task, self._session.state, self._task.world.settings.goal
        for action in (read_action(task, step) for step in split_steps(text)):
            reasons = why_unavailable(task, state, action)
            self._write("\n  ".join([f"{action} is {'not available:' if reasons else 'available'}", *reasons]))
        if not text:
            reasons = [] if goal is None else why_false(task, state, goal)
            verdict = "there is no goal" if goal is None else f"the goal {'does not hold:' if reasons else 'holds'}"
            self._write("\n  ".join([verdict, *reasons]))

    def _evaluate(self, text: str) -> None:
        from pod_logic.language.types import value_text

        self._write(value_text(self._task.evaluate(self._session.state, text)))

    def _show_state(self) -> None:
        from pod_logic.interop.drawing.text import state_lines

        self._write("\n".join(state_lines(self._task, self._session.state)) or "nothing is true")

    def _list_actions(self, text: str, most: int | None = None) -> None:
        from pod_logic.interop.drawing.text import wrapped

        session = self._session
        available = self._task.actions(session.state)
        listed = [f"{number}:{action} " for number, action in enumerate(available, 1) if text in str(action)]
        if most and len(listed) > most:
            listed[most:] = [f"... and {len(listed) - most:,} more (type actions)"]
        if available:
            self._write("\n".join(wrapped(listed)) or f"no available action holds '{text}'")
        else:
            ending = "The goal is reached" if self._task.is_goal(session.state) else "This is a dead end"
            earned = number_text(session.total_reward)
            self._write(f"{ending}, with a total reward of {earned}. You can undo, reset or quit.")
