"""Which names fit at a cursor."""

from pod_logic.interop.lsp.cursor import Cursor
from pod_logic.interop.lsp.symbols import BUILT_IN, Symbol
from pod_logic.language.keywords import ACTION_PARTS, SECTIONS

_TYPES = ("class", "type", "built-in type")
_TERMS = ("predicate", "function", "attribute", "derived")
_VALUES = ("variable", "object", "constant", "enum value", "parameter", "literal")


def _kinds(cursor: Cursor) -> tuple[str, ...]:
    heads, before = cursor.heads, cursor.before
    outer = heads[-2] if heads[1:] else ""
    if not before:
        if cursor.word and cursor.word.type == "VARIABLE":
            return ("variable",)
        if outer == ":scatter":
            return ("class", "object", "constant", "operator")
        if cursor.names_action:
            return ("action",)
        if cursor.wants_effect:
            return ("effect", "predicate", "attribute", "built-in effect", "connective")
        return (*_TERMS, "connective", "operator")
    if (before[-1] == "-" and before[1:]) or before[0] in ("either", "set"):
        return _TYPES
    if before[0] == ":action":
        return ("action",)
    if before[0] == ":domain":
        return ("domain",)
    if outer == ":legend" or before[0] == ":scatter":
        return ("class", "object", "constant", "parameter")
    return _VALUES


def completions(cursor: Cursor, declared: list[Symbol]) -> list[Symbol]:
    heads = cursor.heads
    if cursor.in_prose:
        return []
    keywords: tuple[str, ...] = ()
    if heads[-2:] == ["define", ""]:
        keywords = SECTIONS[cursor.kind]
    elif heads[-2:] == [":option", ""]:
        keywords = (":rule",)
    elif heads[-1:] == [":action"]:
        keywords = tuple(part for part in ACTION_PARTS if part not in cursor.before)
    if keywords:
        return [symbol for symbol in BUILT_IN if symbol.name in keywords]
    kinds = _kinds(cursor)
    found: dict[str, Symbol] = {}
    for symbol in (*cursor.variables, *declared, *BUILT_IN):
        if symbol.kind in kinds:
            found.setdefault(symbol.name, symbol)
    return list(found.values())


def meanings(cursor: Cursor, declared: list[Symbol]) -> list[Symbol]:
    """What the word at the cursor names. Unrelated classes may each have an attribute of that name."""
    if cursor.word is None or cursor.in_prose:
        return []
    name = cursor.word.text
    if cursor.word.type == "VARIABLE":
        return [variable for variable in cursor.variables if variable.name == name][:1]
    named = [symbol for symbol in declared if symbol.name == name]
    here = [each for each in named if each.span and each.span.location == cursor.word.location]
    fitting = [symbol for symbol in named if symbol.kind in _kinds(cursor)]
    built_in = [symbol for symbol in BUILT_IN if symbol.name == name]
    return here or fitting or built_in or named
