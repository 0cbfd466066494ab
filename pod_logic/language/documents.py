"""Splits a source into its definitions, finds the domain that each needs, and checks them."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pod_logic.errors import PodLogicError, suggest
from pod_logic.files import PathLike, read_text
from pod_logic.language.definitions import Domain, OptionsText, Problem
from pod_logic.language.diagnostics import Diagnostic, Malformed, Report
from pod_logic.language.domains import check_domain
from pod_logic.language.options import check_options
from pod_logic.language.problems import check_objective, check_problem
from pod_logic.language.reader import Atom, Form, Node, read
from pod_logic.language.source import Source, Span
from pod_logic.language.types import Number
from pod_logic.resources import DOMAINS

KINDS = ("domain", "problem", "options")
DOMAIN_FILES = ("domain.oomdp", "domain.pddl")


class Definition(NamedTuple):
    kind: str
    name: str
    form: Form


class Document(NamedTuple):
    """The definitions of one source, read but not yet checked."""

    source: Source
    definitions: list[Definition]
    path: Path | None

    def of_kind(self, kind: str) -> list[Definition]:
        return [definition for definition in self.definitions if definition.kind == kind]


def bundled_names() -> list[str]:
    return sorted(f"{path.parent.name}/{path.stem}" for path in DOMAINS.glob("*/*.oomdp"))


def locate(name: PathLike) -> Path:
    """A file, or else the bundled file that a name such as `taxi/city-4` stands for."""
    path = Path(name)
    with suppress(OSError):
        if path.exists() and not path.is_dir():
            return path
    short = path.as_posix().removesuffix(".oomdp")
    if short in bundled_names():
        return DOMAINS / f"{short}.oomdp"
    with suppress(OSError):
        if path.is_dir():
            raise PodLogicError(f"{name} is a folder, not a file")
    near = bundled_names()
    with suppress(OSError):
        near += map(str, path.parent.iterdir())
    hint = suggest(str(name), near)
    raise PodLogicError(f"no such file or bundled problem: {name}" + (f"; {hint}" if hint else ""))


def open_document(name: PathLike, report: Report) -> Document:
    path = locate(name)
    return read_document(Source(read_text(path), str(path)), report, path)


def read_document(source: Source, report: Report, path: Path | None = None) -> Document:
    nodes = read(source, report)
    definitions = []
    for node in nodes or ():
        with suppress(Malformed):
            if isinstance(node, Form) and node.head == "in-package":
                report.warn(node, "(in-package ...) is left over from Lisp, and is ignored")
            else:
                definitions.append(_definition(node, report))
    if nodes == []:
        report.error(Span(source, 0, 0), "the file defines nothing", "start with (define (domain NAME) ...)")
    return Document(source, definitions, path)


def _definition(node: Node, report: Report) -> Definition:
    if not isinstance(node, Form) or node.head != "define":
        hint = suggest(node.head, ["define"]) if isinstance(node, Form) else None
        raise report.error(node, "expected (define ...)", hint)
    match node.items[1:2]:
        case [Form(items=[Atom() as kind, Atom(type="NAME" | "NUMBER") as name])]:
            if kind.text not in KINDS:
                raise report.unknown(kind, "kind of definition", kind.text, KINDS)
            return Definition(kind.text, name.text, node)
    raise report.error(node.items[:2][-1], "expected (domain NAME), (problem NAME) or (options NAME) after 'define'")


def _checked_domain(definition: Definition, report: Report) -> Domain:
    return check_domain(definition.form, definition.name, report)


@lru_cache(maxsize=16)
def _domains_in(text: str, name: str) -> tuple[list[tuple[Domain, list[Diagnostic]]], list[Diagnostic]]:
    """Cached, because a study loads one domain for hundreds of problems."""
    syntax = Report()
    found = []
    for definition in read_document(Source(text, name), syntax).of_kind("domain"):
        report = Report()
        found.append((_checked_domain(definition, report), report.diagnostics))
    return found, syntax.diagnostics


def _named_domain(definition: Definition, report: Report) -> Atom | None:
    for item in definition.form.items[2:]:
        if isinstance(item, Form) and item.head == ":domain":
            if len(item.items) == 2 and isinstance(item.items[1], Atom):
                return item.items[1]
            report.error(item, "expected (:domain NAME)")
    return None


def find_domain(
    document: Document, definition: Definition, report: Report, given: PathLike | None = None
) -> Domain | None:
    """The domain in `given`, else in the same file, else in a domain file beside it, else among the bundled ones."""
    named = _named_domain(definition, report)
    name = named.text if named else None
    own = document.of_kind("domain")
    paths = [locate(given)] if given else []
    if not given:
        for each in own:
            if name in (each.name, None):
                return _checked_domain(each, report)
        beside = [document.path.with_name(file) for file in DOMAIN_FILES] if document.path else []
        paths = [path for path in beside if path.is_file()]
    bundled = [] if given else [folder / DOMAIN_FILES[0] for folder in DOMAINS.iterdir() if folder.name == name]

    nearest: tuple[Domain, list[Diagnostic]] | None = None
    for path in paths + bundled:
        found, syntax = _domains_in(read_text(path), str(path))
        exact = [each for each in found if name in (each[0].name, None)]
        for diagnostic in syntax + (exact[0][1] if exact else []):
            report.add(diagnostic)
        if exact or any(diagnostic.severity == "error" for diagnostic in syntax):
            return exact[0][0] if exact else None
        nearest = nearest or next(iter(found), None)

    span = named or definition.form.items[1]
    if own and not given:
        nearest = _checked_domain(own[0], report), []
    if nearest is None:
        known = (folder.name for folder in DOMAINS.iterdir())
        where = f"{given} defines no domain" if given else "put it in domain.oomdp beside this file, or pass --domain"
        report.unknown(span, "domain", name or "", () if given else known, where)
        return None
    # Published problems often misname their domain. A wrong domain still fails on its undeclared names.
    report.warn(span, f"this names the domain '{name}', but the one found is '{nearest[0].name}'")
    for diagnostic in nearest[1]:
        report.add(diagnostic)
    return nearest[0]


def problem_in(
    document: Document,
    definition: Definition,
    report: Report,
    domain_file: PathLike | None = None,
    parameters: Mapping[str, Number] | None = None,
) -> Problem | None:
    domain = find_domain(document, definition, report, domain_file)
    return check_problem(definition.form, definition.name, domain, report, parameters) if domain else None


def check_document(
    document: Document, report: Report, domain_file: PathLike | None = None
) -> list[Domain | Problem | OptionsText]:
    """Check every definition of a document, and return those that have a domain to be checked against."""
    checked: list[Domain | Problem | OptionsText] = []
    for definition in document.definitions:
        errors = report.error_count
        if definition.kind == "domain":
            checked.append(_checked_domain(definition, report))
        elif definition.kind == "options":
            if domain := find_domain(document, definition, report, domain_file):
                checked.append(check_options(definition.form, definition.name, domain, report))
        elif problem := problem_in(document, definition, report, domain_file):
            checked.append(problem)
            if report.error_count == errors:
                check_objective(problem, report)
    if not document.of_kind("problem"):
        for domain in (each for each in checked if isinstance(each, Domain)):
            for name, _, span in {use[0]: use for use in reversed(domain.borrowed)}.values():
                hint = suggest(name, domain.constants) or "declare it under :constants"
                report.warn(span, f"'{name}' is not declared, so every problem must declare it", hint)
    return checked
