"""Reads actions as people type them and as planners print them."""

import re

from pod_logic.errors import PodLogicError, suggest, unknown_name
from pod_logic.language.printer import flat, parameters_tree
from pod_logic.language.types import BOOL, Int, SetOf, Type, Value
from pod_logic.model.state import Action
from pod_logic.model.task import Task

# Planners may put a step number before an action, and a duration after it.
_STEP = re.compile(r"\s*(?:[\d.]+\s*:\s*)?\(([^()]*)\)\s*(?:\[[\d.]+\]\s*)?")
_WORD = re.compile(r"\{[^{}]*\}|\S+")


def split_steps(line: str) -> list[str]:
    """The steps on one line, without their parentheses. A line with none is one step, or none if it is blank."""
    text = line.partition(";")[0].strip().lower()
    if not set("()") & set(text):
        return [text] if text else []
    if _STEP.sub("", text):
        raise PodLogicError(f"expected an action such as (NAME ARGUMENT...), found '{text[:60]}'")
    return _STEP.findall(text)


def read_action(task: Task, step: str) -> Action:
    name, *words = _WORD.findall(step) or [""]
    if name not in task.domain.actions:
        raise unknown_name("action", name[:60], task.domain.actions)
    parameters = task.domain.actions[name].parameters
    if len(words) != len(parameters):
        usage = flat([name, *parameters_tree(parameters)])
        raise PodLogicError(f"'{name}' takes {len(parameters)} argument(s), not {len(words)}: {usage}")
    return Action(name, tuple(_argument(task, word, each.type) for word, each in zip(words, parameters)))


def _argument(task: Task, word: str, type: Type) -> Value:
    value: Value = word
    if isinstance(type, SetOf):
        if not (word.startswith("{") and word.endswith("}")):
            raise PodLogicError(f"expected a {type}, written as {{a,b}} or {{}}, found '{word[:60]}'")
        return frozenset(str(_argument(task, each, type.members)) for each in word[1:-1].replace(",", " ").split())
    if isinstance(type, Int) and re.fullmatch(r"[-+]?\d{1,30}", word):
        value = int(word)
    elif type == BOOL:
        value = {"true": True, "false": False}.get(word, word)
    if not task.world.is_member(value, type):
        hint = None if isinstance(type, Int) else suggest(word, map(str, task.world.members(type)))
        raise PodLogicError(f"'{word[:60]}' is not of type {type}" + (f"; {hint}" if hint else ""))
    return value
