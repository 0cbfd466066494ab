"""What surrounds a place in a text. It is read from tokens alone, since text being typed seldom parses."""

from dataclasses import dataclass, field

from pod_logic.interop.lsp.symbols import Symbol
from pod_logic.language.keywords import ACTION_PARTS, EFFECT_WORDS, KINDS
from pod_logic.language.source import Source, Span
from pod_logic.language.tokens import Atom, scan

_HEADED = (":derived", ":effect", ":predicates", ":functions")


@dataclass
class _Open:
    """A form that has begun. A finished inner form stands in `items` as its whole text."""

    start: int
    items: list[Atom] = field(default_factory=list)
    variables: list[Symbol] = field(default_factory=list)

    @property
    def head(self) -> str:
        return self.items[0].text if self.items else ""


class Cursor:
    def __init__(self, source: Source, offset: int) -> None:
        self.kind = "domain"
        # The word that the cursor touches.
        self.word: Atom | None = None
        self._open = [_Open(0)]
        line = source.position(offset)[0]
        tokens: list[Atom] = scan(source, 0, source.line_start(line) + len(source.line(line)), flat_forms=False)
        end = 0
        for index, token in enumerate(tokens):
            is_word = token.type not in ("LPAR", "RPAR")
            if token.start >= offset + is_word or (is_word and token.end >= offset):
                self.word = token if is_word and token.start <= offset else None
                self._rest = tokens[index:]
                break
            self._take(token)
            end = token.end
        else:
            self._rest = []
        in_string = self.word is not None and self.word.type == "STRING"
        self.in_prose = in_string or (self.word is None and ";" in source.text[end:offset].rpartition("\n")[2])

    def _take(self, token: Atom) -> None:
        form = self._open[-1]
        if token.type == "LPAR":
            self._open.append(_Open(token.start))
        elif token.type != "RPAR":
            if not form.items and token.text in KINDS and len(self._open) > 1 and self._open[-2].head == "define":
                self.kind = token.text
            form.items.append(token)
        elif len(self._open) > 1:
            binds = self._declares()
            self._open.pop()
            outer = self._open[-1]
            if binds and outer.head not in (":predicates", ":functions"):
                outer.variables += _variables(form.items)
            text = Span(token.source, form.start, min(token.end, form.start + 200)).written
            outer.items.append(Atom(token.source, form.start, token.end, "FORM", text))

    def _declares(self) -> bool:
        """Whether the innermost form declares the variables in it."""
        if len(self._open) < 2:
            return False
        outer, form = self._open[-2:]
        if outer.head in _HEADED:
            return outer.head in (":predicates", ":functions") or len(outer.items) == 1
        return form.head.startswith("?") or (not form.items and self.word is not None and self.word.type == "VARIABLE")

    @property
    def heads(self) -> list[str]:
        """The first word of each form around the cursor, outermost first. It is '' if the cursor is on it."""
        return [form.head for form in self._open[1:]]

    @property
    def before(self) -> list[str]:
        """The earlier parts of the innermost form."""
        return [item.text for item in self._open[-1].items]

    @property
    def names_action(self) -> bool:
        """Whether the cursor is on the action of a rule."""
        return not self.before and self.heads[-2:-1] == [":rule"] and len(self._open[-2].items) == 3

    @property
    def wants_effect(self) -> bool:
        """Whether a form that starts here would be an effect."""
        wanted = False
        for form in self._open[:-1]:
            head, count = form.head, len(form.items)
            if head == ":action":
                wanted = [item.text for item in form.items if item.text in ACTION_PARTS][-1:] == [":effect"]
            elif head in (":effect", ":start"):
                wanted = True
            elif head not in ("and", "forall"):
                wanted &= head in EFFECT_WORDS[:3] and count >= {"when": 2, "choose": 3}.get(head, 1)
        return wanted

    @property
    def variables(self) -> list[Symbol]:
        """The variables in scope, innermost first."""
        found = [variable for form in reversed(self._open) for variable in form.variables]
        if self._declares():
            found = _variables([*self._open[-1].items, *_until_closed(self._rest)]) + found
        return found


def _until_closed(tokens: list[Atom]) -> list[Atom]:
    """The remaining parts of a form, as far as they stand on the cursor's line."""
    parts: list[Atom] = []
    opened: list[Atom] = []
    for token in tokens:
        if token.type == "LPAR":
            opened.append(token)
        elif token.type != "RPAR":
            parts += [] if opened else [token]
        elif not opened:
            break
        elif not opened[1:]:
            whole = Span(token.source, opened.pop().start, token.end)
            parts.append(Atom(whole.source, whole.start, whole.end, "FORM", whole.written))
        else:
            opened.pop()
    return parts


def _variables(items: list[Atom]) -> list[Symbol]:
    found = []
    type = "object"
    for index in reversed(range(len(items))):
        item = items[index]
        if index and items[index - 1].text == "-":
            type = item.text
        elif item.type == "VARIABLE":
            found.append(Symbol(item.text, "variable", f"{item.text} - {type}", item))
    return found[::-1]
