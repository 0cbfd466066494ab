"""Lays text out. The author's line breaks and comments stay; spacing, indentation and overlong lines do not."""

from dataclasses import dataclass, field

from pod_logic.language.diagnostics import Report
from pod_logic.language.keywords import ACTION_PARTS, CONNECTIVES
from pod_logic.language.reader import read
from pod_logic.language.source import Source
from pod_logic.language.tokens import lexemes

WIDTH = 100
_STEP = 2
# Forms with a heading and a body. The body is indented by a step; in any other form the parts line up.
_BODIES = {"define", ":action", ":derived", ":effect", ":option", ":rule", "when", "forall", "exists", "choose"}
_BODIES |= {"count", "sum", "assign", "increase", "decrease", "scale-up", "scale-down"}
# Forms of many small parts, which fill their lines.
_LISTS = {":init", ":objects", ":constants", ":types", ":requirements", ":legend", ":parameters"}


@dataclass(slots=True)
class _Piece:
    """A token, a comment, or a form (which has `items`)."""

    text: str
    # The line breaks before it.
    breaks: int
    items: "list[_Piece] | None" = None
    # Its width on one line, or None if it has a line break or a comment inside.
    width: int | None = None

    @property
    def is_comment(self) -> bool:
        return self.text.startswith(";")

    @property
    def head(self) -> str:
        return self.items[0].text.lower() if self.items else ""


def format_text(text: str, name: str = "<string>") -> str:
    """The text laid out, or a `LanguageError` if it has a syntax error. Lines end in CRLF if the first one does."""
    report = Report()
    read(Source(text, name), report)
    report.raise_errors()
    newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    laid_out = arrange(text.removeprefix(mark).replace("\r\n", "\n").replace("\r", "\n"))
    return mark + (laid_out + "\n" if laid_out else "").replace("\n", newline)


def arrange(text: str, indent: int = 0) -> str:
    """Lay out well-formed text that starts at a column."""
    writer = _Writer(column=indent)
    previous = None
    for piece in _pieces(text):
        if previous and piece.is_comment and not piece.breaks:
            writer.write(" ")
        elif previous:
            writer.new_line(indent, blank=piece.breaks > 1 or previous.head == "define")
        writer.piece(piece, 0)
        previous = piece
    return "".join(writer.parts)


def _pieces(text: str) -> list[_Piece]:
    forms = [_Piece("(", 0, [])]
    items: list[_Piece] = []
    lists = [items]
    for word, breaks in lexemes(text):
        if word == ")":
            _finish(forms.pop(), lists.pop())
        elif word == "(":
            forms.append(_Piece(word, breaks))
            lists[-1].append(forms[-1])
            lists.append([])
        elif word.startswith(";"):
            lists[-1].append(_Piece(word.rstrip(" \t"), breaks))
        else:
            lists[-1].append(_Piece(word, breaks, None, len(word)))
    return items


def _finish(form: _Piece, items: list[_Piece]) -> None:
    """Settle which parts of a form start a line whatever their width."""
    form.items = items
    head = form.head
    for index, item in enumerate(items):
        before = items[index - 1]
        if item.is_comment:
            continue
        if index and before.is_comment:
            item.breaks = max(item.breaks, 1)
        elif not index or (index == 1 and head in ("define", ":action", ":option")) or _is_typing(before, item):
            item.breaks = 0
        elif head == ":map" or (index > 1 and head in ("define", ":option")):
            item.breaks = max(item.breaks, 1)
    if not any(item.breaks or item.width is None for item in items):
        form.width = sum(item.width or 0 for item in items) + max(len(items), 1) + 1


def _is_typing(before: _Piece, item: _Piece) -> bool:
    """Whether two neighbours belong to one `NAME - TYPE`, or are a minus sign and its operand."""
    return "-" in (before.text, item.text)


@dataclass
class _Writer:
    column: int
    parts: list[str] = field(default_factory=list)
    lines: int = 0

    def write(self, text: str) -> None:
        self.parts.append(text)
        self.column += len(text)

    def new_line(self, indent: int, blank: bool = False) -> None:
        self.parts.append("\n" * (1 + blank) + " " * indent)
        self.column = indent
        self.lines += 1

    def piece(self, piece: _Piece, closers: int) -> None:
        """`closers` is the number of parentheses that will follow it on its last line."""
        if piece.items is None:
            self.write(piece.text)
        elif piece.width is not None and self.column + piece.width + closers <= WIDTH:
            self.write(_flat(piece))
        else:
            self._form(piece, piece.items, closers)

    def _form(self, form: _Piece, items: list[_Piece], closers: int) -> None:
        start, first_line, head = self.column, self.lines, form.head
        is_list = not items or items[0].items is not None or head[0] in "?;"
        has_body = head in _BODIES or (head in ("min", "max") and items[1:] and items[1].head.startswith("?"))
        fills = is_list or head in _LISTS or all(item.items is None for item in items)
        fills |= head in CONNECTIVES and len(items) > 12
        stacks = head == ":action" or (form.width is not None and not fills)
        hangs = form.width is not None and (head == "probabilistic" or head.startswith(":"))
        indent = start + (1 if is_list else _STEP)
        self.write("(")
        spanned, part = False, -1
        for index, item in enumerate(items):
            after = closers + 1 if index == len(items) - 1 else 0
            before = items[index - 1]
            part += not item.is_comment
            # An action's keyword and a probability each have a value, which follows on the line or below it.
            is_outcome = head == "probabilistic" and part > 0 and part % 2 == 0 and not item.is_comment
            is_value = is_outcome or (head == ":action" and index > 0 and before.text.lower() in ACTION_PARTS)
            if item.is_comment or item.breaks:
                breaks = bool(item.breaks)
            elif not index or is_value or _is_typing(before, item):
                breaks = False
            elif index == 1 and not is_list:
                breaks = hangs and not has_body
            else:
                breaks = spanned or stacks or self.column + _unbreakable(items, index) + after > WIDTH
            if breaks:
                below = start if is_outcome and part == 2 and self.lines == first_line else indent
                self.new_line(below + _STEP if is_value else indent, blank=item.breaks > 1 and index > 0)
            elif index or item.is_comment:
                self.write(" ")
                if index == 1 and not (has_body or is_list or item.is_comment):
                    indent = self.column
            lines = self.lines
            self.piece(item, after)
            spanned = self.lines > lines
        if items and items[-1].is_comment:
            self.new_line(start)
        self.write(")")


def _unbreakable(items: list[_Piece], index: int) -> int:
    """The room that a part needs on the current line, with the type that follows it."""
    width = items[index].width
    if width is None:
        return -WIDTH * 100  # Its author began it here, and broke it inside.
    typed = items[index + 1 : index + 3]
    follows = typed if typed and typed[0].text == "-" else []
    return 1 + width + sum(1 + (item.width or 0) for item in follows)


def _flat(piece: _Piece) -> str:
    return piece.text if piece.items is None else f"({' '.join(map(_flat, piece.items))})"
