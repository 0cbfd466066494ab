"""Scores how unlikely a run of tokens is as a piece of a file, from the shapes of its forms and its indentation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from pod_logic.language.arithmetic import COMPARISONS
from pod_logic.language.keywords import CONNECTIVES, EFFECT_WORDS, TYPE_WORDS


class Mark(NamedTuple):
    """A token with its place in the layout."""

    # A parenthesis, '-', or the first letter of keyword, variable, string or name; '#' is a number.
    kind: str
    text: str
    # Where it stands in the reader's list of tokens. Negative if it is not part of the text being judged.
    position: int
    line: int = -1
    column: int = 0
    indent: int = 0
    is_first: bool = False


# A form is summed up as one letter for each part after its head. Besides the kinds of `Mark` there are: L, a list of
# variables; T, a type; C, a built-in condition or effect; F, any other form.
_TYPED = "(?:[{}]+-[nT])*[{}]*"
_VARIABLES, _NAMES = _TYPED.format("v", "v"), _TYPED.format("n#", "n#")
_TEST, _TERM = "[CFLn]", "[Fvn#C]"
_SHAPES = {
    head: re.compile(shape)
    for heads, shape in {
        "and or :init": f"{_TEST}*",
        "not :goal :terminal :start goal": _TEST,
        "imply when": _TEST * 2,
        "forall exists count sum": f"L{_TERM}",
        "choose :rule": f"L{_TEST * 2}",
        "min max": f"L{_TERM}|{_TERM}{{2,}}",
        "if": _TEST + _TERM * 2,
        "= < <= > >= / mod member uniform int": _TERM * 2,
        "assign increase decrease scale-up scale-down": f"[Fn]{_TERM}",
        "+ *": f"{_TERM}{{2,}}",
        "-": f"{_TERM}{{1,2}}",
        "abs :discount :goal-reward": _TERM,
        "probabilistic": f"(?:[#Fn]{_TEST})+",
        "enum either": "[n#]+",
        "set :domain domain problem options :action :option": "[n#]",
        "define": "F",
        ":requirements": "k*",
        ":types :constants :objects": _NAMES,
        ":predicates :classes :parameters :legend": "[FC]*",
        ":functions": "(?:F+-[nT])*F*",
        ":derived": f"F(?:-[nT])?{_TERM}",
        ":effect": f"F{_TEST}",
        ":metric": "n[Fn]",
        ":map": "s*",
        ":scatter": "[#nF][nF]s?",
    }.items()
    for head in heads.split()
}
_DECLARATION = re.compile(_VARIABLES)
_DECLARED_CLASS = re.compile("(?:-n)?F*")
_DECLARED_ATTRIBUTES = re.compile("n*-[nT](?:n+-[nT])*")
_APPLICATION = re.compile(f"{_TERM}*")
_LEGEND_ENTRY = re.compile("nF*")
# What a form holds when its start and its other parts lie outside the text being judged.
_FRAMES = {"": re.compile("[FC]"), ":action": re.compile("(?:k[CFLn])+")}
_STATEMENTS = {*CONNECTIVES, *EFFECT_WORDS, *COMPARISONS, "forall", "exists"}
_BUILT_IN_NAMES = {"true", "false", "none", "minimize", "maximize", "reward"}

_MISSHAPEN, _UNUSUAL, _OUTDENTED, _MISALIGNED, _NESTED = 10.0, 6.0, 2.5, 1.0, 0.75


class Habits:
    """How a file uses its names: which open forms and with how many arguments, and which are arguments."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.arities: dict[str, Counter[int]] = defaultdict(Counter)
        self.heads: Counter[str] = Counter()
        self.arguments: Counter[str] = Counter()
        opened: list[list] = []  # the head of each open form, and its number of arguments
        for before, mark in pairwise(marks):
            if before.kind == "(":
                opened.append([mark.text, 0])
                self.heads[mark.text] += 1
            elif opened and mark.kind not in ")-" and before.kind != "-":
                opened[-1][1] += 1
                self.arguments[mark.text] += 1
            if mark.kind == ")" and opened:
                head, count = opened.pop()
                self.arities[head][count] += 1

    def cost(self, head: str, count: int) -> float:
        seen = self.arities.get(head)
        if not seen:
            return _UNUSUAL if self.arguments[head] > 1 else _NESTED
        if self.arguments[head] > self.heads[head] == 1:
            return _UNUSUAL
        # A form that is seen once may be the faulty one, which says little about its right length.
        return (_UNUSUAL if seen.total() > 1 else _NESTED) * (1 - seen[count] / max(seen.values()))


class _Open:
    __slots__ = ("column", "head", "opener", "parts", "surprise")

    def __init__(self, opener: Mark) -> None:
        self.opener = opener
        self.head: Mark | None = opener if opener.position < 0 and opener.text != "(" else None
        self.parts = ""
        self.column: int | None = None
        self.surprise = 0.0


def implausibility(marks: Iterable[Mark], habits: Habits) -> tuple[float, int | None]:
    """The score, and the position of the first token at which a form turns out misshapen."""
    stack = [_Open(Mark("(", "", -1, indent=-1))]
    total, first_fault = 0.0, None
    section = before = ""
    for mark in marks:
        form, kind = stack[-1], mark.kind
        if kind == ")":
            if len(stack) == 1:
                total += _MISSHAPEN
                continue
            if mark.is_first and mark.column not in (form.opener.column, form.opener.indent):
                total += _MISALIGNED
            cost = _close(stack, section, habits)
            total += cost
            if first_fault is None and cost >= _MISSHAPEN:
                first_fault = form.opener.position
        else:
            total += _placement(mark, form)
            if form.head is None:
                form.head = mark
                section = mark.text if kind == "k" else section
            elif kind != "(":
                form.parts += kind
                if kind == "n" and before != "-" and mark.text not in _BUILT_IN_NAMES:
                    form.surprise += _surprise(mark.text, form.head.text, habits)
            if kind == "(":
                stack.append(_Open(mark))
        before = kind
    while len(stack) > 1:
        total += _close(stack, section, habits)
    return total + 3 * _MISSHAPEN * (len(stack[0].parts) != 1), first_fault


def _surprise(name: str, head: str, habits: Habits) -> float:
    """The cost of a bare name as a part of a form."""
    if head in _STATEMENTS and head not in (*COMPARISONS, "assign"):
        return _UNUSUAL
    return _UNUSUAL if name in _SHAPES or habits.heads[name] >= max(1, habits.arguments[name]) else 0.0


def _placement(mark: Mark, form: _Open) -> float:
    cost = 0.0
    # Each change of column counts once, because some files indent nothing.
    if mark.is_first and mark.column != form.column:
        cost = _OUTDENTED * (mark.column <= form.opener.indent) + _MISALIGNED * (form.column is not None)
    if mark.is_first or (form.column is None and form.head and form.head.text in ("and", "or", ":init", ":predicates")):
        form.column = mark.column
    return cost


def _close(stack: list[_Open], section: str, habits: Habits) -> float:
    form = stack.pop()
    head, parts, parent = form.head, form.parts, stack[-1]
    above = parent.head.text if parent.head else ""
    letter, cost = "F", form.surprise
    shape: re.Pattern[str] | None = _APPLICATION
    if head is None:
        letter = "L"
    elif head is form.opener:
        return _leave_frame(form, parent)
    elif head.kind == "v":
        letter, shape, parts = "L", _DECLARATION, "v" + parts
    elif head.kind == "s":
        shape = _LEGEND_ENTRY if above == ":legend" else None
    elif head.kind in "(#" or (head.kind == "-" and section in (":classes", ":types")):
        shape = None
    elif above in (":predicates", ":functions") or (above in (":derived", ":effect") and not parent.parts):
        shape = _DECLARATION
    elif section == ":classes" and head.kind == "n" and head.text not in TYPE_WORDS:
        shape, cost = _DECLARED_CLASS if above == ":classes" else _DECLARED_ATTRIBUTES, 0.0
    elif head.text in _SHAPES:
        shape = _SHAPES[head.text]
        cost += _UNUSUAL * (head.text in ("and", "or", "imply", "not") and "L" in parts)
        letter = "T" if head.text in TYPE_WORDS else "C" if head.text in _STATEMENTS else "F"
    elif head.kind == "n":
        cost += habits.cost(head.text, len(parts)) + _NESTED * parts.count("F") + _UNUSUAL * parts.count("C")
    if parent.head is not form.opener:
        parent.parts += letter
    return cost + _MISSHAPEN * (shape is None or not shape.fullmatch(parts))


def _leave_frame(frame: _Open, parent: _Open) -> float:
    parent.parts += "F"
    return 3 * _MISSHAPEN * (not _FRAMES[frame.opener.text].fullmatch(frame.parts))
