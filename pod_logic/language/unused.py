"""Warns of declarations that nothing uses."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from pod_logic.errors import PodLogicError, suggest
from pod_logic.language.definitions import ActionSchema, Derived, Domain, NamedEffect, Problem
from pod_logic.language.diagnostics import Report
from pod_logic.language.documents import Context, Definition, Document
from pod_logic.language.reader import Form
from pod_logic.language.sections import contents
from pod_logic.language.source import Source, Span
from pod_logic.language.syntax import TOTALS, Call, Var, walk
from pod_logic.language.types import BOOL

# How many files beside a domain are searched for uses, and up to what size.
_MAX_NEIGHBOURS, _MAX_NEIGHBOUR_BYTES = 50, 2**18


def warn_unused_in_domain(
    domain: Domain, definition: Definition, document: Document, context: Context, report: Report
) -> None:
    counts = Counter(definition.form.words_within())
    unused = {name: (kind, span) for kind, name, span in _declarations(domain) if counts[name.lower()] == 1}
    # A derived predicate may be written many times over and still serve nothing.
    if domain.derived:
        roots = [part for action in domain.actions.values() for part in (action.precondition, action.effect)]
        roots += [each.body for each in domain.effects.values()]
        settings = domain.settings
        nodes = walk(*roots, settings.goal, settings.terminal, settings.start)
        called = {node.name for node in nodes if isinstance(node, Call)}
        for name, derived in domain.derived.items():
            called |= {node.name for node in walk(derived.body) if isinstance(node, Call)} - {name}
        unused |= {name: ("derived term", each.span) for name, each in domain.derived.items() if name not in called}
    for span in _users(domain.name, document, context) if unused else ():
        for word in unused.keys() & span.words_within():
            del unused[word]
        if not unused:
            break
    for name, (kind, span) in unused.items():
        report.warn(span, f"the {kind} '{name}' is never used")
    owners: list[ActionSchema | Derived | NamedEffect] = [*domain.actions.values(), *domain.effects.values()]
    for owner in [*owners, *domain.derived.values()]:
        _warn_unused_parameters(owner, report)


def _declarations(domain: Domain) -> Iterator[tuple[str, str, Span]]:
    for name, span in domain.type_spans.items():
        if not domain.parents[name]:  # A subtype serves through its parent.
            yield "class" if name in domain.classes else "type", name, span
    for attributes in domain.classes.values():
        yield from (("attribute", name, each.span) for name, each in attributes.items() if name not in ("x", "y"))
    for name, symbol in domain.symbols.items():
        if name not in TOTALS:
            yield "predicate" if symbol.type == BOOL else "function", name, symbol.span
    yield from (("constant", name, span) for name, span in domain.object_spans.items())
    yield from (("effect", name, effect.span) for name, effect in domain.effects.items())


def _users(name: str, document: Document, context: Context) -> Iterator[Span]:
    """The problems and options that are checked with a domain, or that lie beside it and name it."""
    for other in (document, *context.documents):
        yield from (definition.form for definition in other.definitions if definition.kind != "domain")
    if document.path is None:
        return
    names_domain = re.compile(rf":domain\s+{re.escape(name)}\s*\)", re.IGNORECASE)
    with suppress(OSError):
        paths = sorted(path for path in document.path.parent.iterdir() if path.suffix in (".oomdp", ".pddl"))
        for path in islice((path for path in paths if path != document.path), _MAX_NEIGHBOURS):
            with suppress(OSError, PodLogicError):
                if path.is_file() and path.stat().st_size <= _MAX_NEIGHBOUR_BYTES:
                    source = Source(context.read(path))
                    if match := names_domain.search(source.text):
                        yield Span(source, match.end(), len(source.text))


def _warn_unused_parameters(owner: ActionSchema | Derived | NamedEffect, report: Report) -> None:
    parts = (owner.precondition, owner.effect) if isinstance(owner, ActionSchema) else (owner.body,)
    unused = {parameter.name: parameter for parameter in owner.parameters if parameter.span.source.text}
    for node in walk(*parts):
        if not unused:
            return
        if isinstance(node, Var):
            unused.pop(node.name, None)
    for name, parameter in unused.items():
        report.warn(parameter.span, f"'{owner.name}' never uses its parameter {name}")


def warn_unused_in_problem(problem: Problem, definition: Definition, report: Report) -> None:
    if not problem.parameters:
        return
    counts = Counter(definition.form.words_within())
    sections = [item for item in definition.form.items if isinstance(item, Form) and item.head == ":parameters"]
    for entry in contents(sections):
        if isinstance(entry, Form) and counts[entry.head] == 1:
            report.warn(entry.items[0], f"the parameter '{entry.head}' is never used")


def warn_borrowed(domain: Domain, problems: Iterable[Problem], report: Report) -> None:
    """With no problem to say otherwise, an undeclared object may well be a slip."""
    if not any(problem.domain.name == domain.name for problem in problems):
        for name, _, span in domain.borrowed:
            hint = suggest(name, domain.constants) or "declare it under :constants"
            report.warn(span, f"'{name}' is not declared, so every problem must declare it", hint, cause=name)
