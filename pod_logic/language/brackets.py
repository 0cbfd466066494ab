"""Finds where unbalanced parentheses most likely belong.

Keywords have fixed depths, so they cut a file into stretches whose balance is known. In a stretch that is off, every
way of adding or removing one parenthesis is tried, and the one whose result looks most like the language wins.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pod_logic.language.diagnostics import Diagnostic
from pod_logic.language.keywords import ACTION_PARTS, SECTIONS
from pod_logic.language.shapes import Habits, Mark, implausibility
from pod_logic.language.source import Span
from pod_logic.language.tokens import Atom

_KINDS = {"LPAR": "(", "RPAR": ")", "KEYWORD": "k", "VARIABLE": "v", "NUMBER": "#", "STRING": "s", "NAME": "n"}
_SECTIONS = {keyword for keywords in SECTIONS.values() for keyword in keywords}
# A wrong guess in one of these cannot make the rest of the file look wrong.
_SELF_CONTAINED = (":action", ":init", ":goal", ":terminal", ":start", ":option", ":requirements", ":metric")
# The tokens that may be scored for one parenthesis, and the most parentheses to place in one file.
_BUDGET = 250_000
_MAX_EDITS = 12
_LONG_STRETCH = 300


class Repair(NamedTuple):
    diagnostics: list[Diagnostic]
    # The tokens with the parentheses put right, or None if too many are wrong.
    tokens: list[Atom] | None
    # The parts of the text whose structure is now a guess.
    guessed: list[tuple[int, int]]


@dataclass
class _Stretch:
    keyword: str
    # The opening parentheses of the forms that it lies in.
    within: list[Mark]
    # The position of the first token of its section.
    section: int
    marks: list[Mark] = field(default_factory=list)
    # The depth at which it should end.
    end_depth: int = 0

    @property
    def surplus(self) -> int:
        """How many more forms it leaves open than it should."""
        opened = sum((mark.kind == "(") - (mark.kind == ")") for mark in self.marks)
        return len(self.within) + opened - self.end_depth


class _Edit(NamedTuple):
    # The parenthesis to put before `marks[at]`, or '' to delete that one.
    insert: str
    at: int


def repair(tokens: list[Atom]) -> Repair:
    """What is wrong with the parentheses among some tokens, if anything is."""
    marks = _marks(tokens)
    stretches = _stretches(marks)
    faulty = [stretch for stretch in stretches if stretch.surplus]
    if not faulty or _wraps_action_parts(stretches):
        return Repair([], None, [])
    habits = Habits(marks)
    diagnostics: list[Diagnostic] = []
    guessed = []
    if sum(abs(stretch.surplus) for stretch in faulty) > _MAX_EDITS:
        return Repair([_explain(_best_edit(faulty[0], habits), faulty[0], tokens)], None, [])
    for stretch in faulty:
        while stretch.surplus:
            edit = _best_edit(stretch, habits)
            diagnostics.append(_explain(edit, stretch, tokens))
            stretch.marks = _edited(stretch.marks, edit)
        guessed.append(_reach(stretch, stretches, tokens))
    repaired: list[Atom] = []
    for mark in (mark for stretch in stretches for mark in stretch.marks):
        if mark.position >= 0:
            repaired.append(tokens[mark.position])
        else:
            at = repaired[-1].end if repaired else 0
            repaired.append(Atom(tokens[0].source, at, at, "LPAR" if mark.kind == "(" else "RPAR", mark.kind))
    return Repair(diagnostics, repaired, guessed)


def _marks(tokens: list[Atom]) -> list[Mark]:
    marks: list[Mark] = []
    line = column = indent = end = 0
    for position, token in enumerate(tokens):
        text = token.source.text
        gap = text[end : token.start]
        if is_first := "\n" in gap or not position:
            line += gap.count("\n")
            column = indent = len(gap.rpartition("\n")[2].expandtabs())
        else:
            column += len(gap)
        kind = "-" if token.text == "-" and token.type == "NAME" else _KINDS[token.type]
        marks.append(Mark(kind, '"' if kind == "s" else token.text, position, line, column, indent, is_first))
        column, end = column + token.end - token.start, token.end
    return marks


def _stretches(marks: list[Mark]) -> list[_Stretch]:
    stretches = [_Stretch("", [], 0)]
    define: Mark | None = None
    section, keyword = marks[0], ""
    parts: set[str] = set()
    depth = 0

    for mark in marks:
        current, word = stretches[-1], mark.text
        opens = bool(current.marks) and current.marks[-1].kind == "("
        start = current.marks[-1] if opens else mark
        within = None
        if word == "define" and _names_definition(marks[mark.position + 1 : mark.position + 5]):
            within, define, section, keyword = [], start, start, word
        elif mark.kind != "k" or define is None or (keyword == ":requirements" and word not in _SECTIONS):
            pass
        elif keyword == ":action" and _is_action_part(mark, start, section, parts):
            within, opens = [define, section], False
            parts.add(word)
        elif word == ":rule" and keyword == ":option":
            within = [define, section]
        elif _starts_section(word, keyword, opens, depth == 2 or start.column <= section.column):
            within, section, keyword, parts = [define], start, word, set()
        if within is not None:
            current.end_depth, depth = len(within), len(within) + opens
            stretches.append(_Stretch(keyword, within, section.position, [current.marks.pop()] if opens else []))
        stretches[-1].marks.append(mark)
        depth += (mark.kind == "(") - (mark.kind == ")")
    return stretches


def _names_definition(following: list[Mark]) -> bool:
    return any(mark.text in SECTIONS for mark in following)


def _starts_section(word: str, current: str, opens: bool, is_level: bool) -> bool:
    """Other dialects nest keywords, so one that is not ours must also stand where a section would."""
    if word not in _SECTIONS:
        return opens and is_level
    return opens or word not in ACTION_PARTS or current in _SECTIONS


def _is_action_part(keyword: Mark, start: Mark, action: Mark, seen: set[str]) -> bool:
    if keyword.text not in ACTION_PARTS or keyword.text in seen:
        return False
    # A named effect is a section of its own, and differs from an action's effect by a parenthesis.
    return start is keyword or keyword.text != ":effect" or start.column > action.column


def _wraps_action_parts(stretches: list[_Stretch]) -> bool:
    """Whether the one fault is to write (:precondition ...), which the checker explains better."""
    surpluses: dict[int, int] = {}
    wrapped = False
    for stretch in stretches:
        surpluses[stretch.section] = surpluses.get(stretch.section, 0) + stretch.surplus
        wrapped |= stretch.keyword == ":action" and stretch.end_depth == 2 and stretch.marks[-1].kind == "("
    return wrapped and not any(surpluses.values())


def _edited(marks: list[Mark], edit: _Edit) -> list[Mark]:
    insert, at = edit
    following = marks[at : at + 1]
    if insert == ")":
        return [*marks[:at], Mark(")", ")", -1), *marks[at:]]
    if insert:
        opener = following[0]._replace(kind="(", text="(", position=-1)
        if opener.is_first and opener.column % 2:
            opener = opener._replace(column=opener.column - 1, indent=opener.indent - 1)
        return [*marks[:at], opener, following[0]._replace(is_first=False), *marks[at + 1 :]]
    rest = marks[at + 1 :]
    if rest and following[0].is_first and not rest[0].is_first:
        rest[0] = rest[0]._replace(is_first=True, column=following[0].column)
    return marks[:at] + rest


def _edits(marks: list[Mark], too_many_open: bool) -> Iterator[tuple[_Edit, float]]:
    """Each edit that moves the balance the right way, with a small cost for the less common slips."""
    for at, mark in enumerate(marks):
        following = marks[at + 1] if at + 1 < len(marks) else None
        ends_line = following is None or following.is_first
        if too_many_open:
            if mark.kind == "(":
                yield _Edit("", at), 0.4
            elif ends_line or (following and following.kind != ")"):
                yield _Edit(")", at + 1), 0.0 if ends_line else 0.2
        elif mark.kind != ")":
            yield _Edit("(", at), 0.4
        elif at and marks[at - 1].kind == "k" and marks[at - 1].text in ACTION_PARTS:
            yield _Edit("(", at), 0.0
        elif ends_line or (following and following.kind != ")"):
            yield _Edit("", at), 0.0 if ends_line else 0.2


def _best_edit(stretch: _Stretch, habits: Habits) -> _Edit:
    kept = _without_runs(stretch.marks) if len(stretch.marks) > _LONG_STRETCH else range(len(stretch.marks))
    marks = [stretch.marks[at] for at in kept]
    names = ["", ":action" if stretch.keyword == ":action" else ""]
    frames = [
        opener._replace(kind="(", text=name, position=-1, is_first=False) for opener, name in zip(stretch.within, names)
    ]
    closers = [Mark(")", ")", -1)] * stretch.end_depth

    def score(edited: list[Mark]) -> tuple[float, int | None]:
        return implausibility([*frames, *edited, *closers], habits)

    edits = list(_edits(marks, stretch.surplus > 0))
    if not edits:
        return _Edit(")", len(stretch.marks))
    if len(edits) * len(marks) > _BUDGET:
        fault = score(marks)[1]
        near = next((at for at, mark in enumerate(marks) if mark.position == fault), len(marks))
        edits = sorted(edits, key=lambda each: abs(each[0].at - near))[: max(8, _BUDGET // len(marks))]
    (insert, at), _ = min(edits, key=lambda each: (score(_edited(marks, each[0]))[0] + each[1], -each[0].at))
    return _Edit(insert, kept[at - 1] + 1 if insert == ")" else kept[at])


def _without_runs(marks: list[Mark]) -> Sequence[int]:
    """The indices of the tokens that matter: all but those inside runs of names, or of forms of common shapes."""
    forms: dict[int, int] = {}
    opened: list[int] = []
    for at, mark in enumerate(marks):
        if mark.kind == "(":
            opened.append(at)
        elif mark.kind != ")":
            forms[at] = at + 1
        elif opened:
            forms[opened.pop()] = at + 1

    shapes = {at: (marks[at + 1].text, end - at) for at, end in forms.items() if marks[at].kind == "("}
    counts = Counter(shapes.values())

    def likeness(at: int) -> object:
        return marks[at].kind if at in forms and (at not in shapes or counts[shapes[at]] > 3) else at

    kept: list[int] = []
    at = 0
    while at < len(marks):
        run = [at]
        while run[-1] in forms and likeness(forms[run[-1]]) == likeness(at):
            run.append(forms[run[-1]])
        if len(run) > 6:
            kept += range(at, run[2])
            at = run[-2]
        kept.append(at)
        at += 1
    return kept


def _explain(edit: _Edit, stretch: _Stretch, tokens: list[Atom]) -> Diagnostic:
    insert, at = edit
    marks = stretch.marks
    real = (mark for mark in (reversed(marks[:at]) if insert == ")" else marks[at:]) if mark.position >= 0)
    token = tokens[next(real, marks[0]).position]
    if insert == ")":
        hint = "it would close " + (_unclosed([*stretch.within, *marks[:at]], tokens) or "the last form")
        return Diagnostic(Span(token.source, token.end, token.end), "error", "a ')' is missing here", hint)
    if insert:
        return Diagnostic(token, "error", f"a '(' is missing before '{token.written[:40]}'")
    if marks[at].kind == "(":
        return Diagnostic(token, "error", "this '(' is one too many", "it is never closed")
    closed = _unclosed([*stretch.within, *marks[:at]], tokens)
    hint = f"it closes {closed} too early" if closed else "it closes nothing"
    return Diagnostic(token, "error", "this ')' is one too many", hint)


def _unclosed(marks: list[Mark], tokens: list[Atom]) -> str | None:
    """Names the innermost form that is still open after some tokens."""
    depth = 0
    for mark in reversed(marks):
        depth += (mark.kind == "(") - (mark.kind == ")")
        if depth > 0:
            head = tokens[mark.position + 1 : mark.position + 2] if mark.position >= 0 else []
            return f"the ({''.join(each.written[:40] for each in head)} ...) of line {mark.line + 1}"
    return None


def _reach(stretch: _Stretch, stretches: list[_Stretch], tokens: list[Atom]) -> tuple[int, int]:
    size = len(tokens[0].source.text) + 1
    if stretch.keyword not in _SELF_CONTAINED:
        return 0, size
    following = (tokens[other.section].start for other in stretches if other.section > stretch.section)
    return tokens[stretch.section].start, next(following, size)
