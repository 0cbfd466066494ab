"""Splits a source into its definitions, finds the domain that each needs, and checks them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pod_logic.errors import PodLogicError, suggest
from pod_logic.files import PathLike, read_text
from pod_logic.language.definitions import Domain, OptionsText, Problem
from pod_logic.language.diagnostics import Malformed, Report, plural
from pod_logic.language.domains import check_domain
from pod_logic.language.keywords import KINDS
from pod_logic.language.options import check_options, named_options
from pod_logic.language.problems import check_objective, check_problem
from pod_logic.language.reader import Atom, Form, Node, read
from pod_logic.language.source import Source, Span
from pod_logic.language.types import Number
from pod_logic.resources import DOMAINS

# `{}` is the problem's file name without its suffix, for benchmarks that give each problem a domain of its own.
DOMAIN_FILES = ("domain.oomdp", "domain.pddl", "{}-domain.pddl", "domain_{}.pddl", "domain-{}.pddl")
# A problem with this many errors against a domain of another name is taken to be for another domain.
_TOO_MANY_ERRORS = 3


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


@dataclass(frozen=True)
class Context:
    """What the other files of one run, or an editor's unsaved buffers, add to the checking of a document."""

    documents: Sequence[Document] = ()
    read: Callable[[Path], str] = read_text


_ALONE = Context()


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
    with suppress(OSError, ValueError):
        near += map(str, path.parent.iterdir())
    hint = suggest(str(name), near)
    raise PodLogicError(f"no such file or bundled problem: {name}" + (f"; {hint}" if hint else ""))


def open_document(name: PathLike, report: Report) -> Document:
    path = locate(name)
    return read_document(Source(read_text(path), str(path)), report, path)


def read_document(source: Source, report: Report, path: Path | None = None) -> Document:
    nodes = read(source, report, recover=True)
    definitions = []
    for node in nodes or ():
        with suppress(Malformed):
            if isinstance(node, Form) and node.head == "in-package":
                report.warn(node, "(in-package ...) is left over from Lisp, and is ignored")
            else:
                definitions.append(_definition(node, report))
    if nodes is not None and all(isinstance(node, Form) and node.head == "in-package" for node in nodes):
        report.error(Span(source, 0, 0), "the file defines nothing", "start with (define (domain NAME) ...)")
    return Document(source, definitions, path)


def _definition(node: Node, report: Report) -> Definition:
    if isinstance(node, Atom):
        raise report.error(node, "expected (define ...)", "a comment starts with ';'", cause="stray words")
    if node.head != "define":
        raise report.error(node, "expected (define ...)", suggest(node.head, ["define"]), cause="stray forms")
    match node.items[1:2]:
        case [Form(items=[Atom() as kind, Atom(type="NAME" | "NUMBER") as name])]:
            if kind.text not in KINDS:
                raise report.unknown(kind, "kind of definition", kind.text, KINDS)
            return Definition(kind.text, name.text, node)
    raise report.error(node.items[:2][-1], "expected (domain NAME), (problem NAME) or (options NAME) after 'define'")


# The two caches are for a study, which loads one domain for hundreds of problems.
@lru_cache(maxsize=16)
def _domain_file(text: str, path: Path) -> tuple[Document, Report]:
    report = Report()
    return read_document(Source(text, str(path)), report, path), report


@lru_cache(maxsize=16)
def _domain(definition: Definition) -> tuple[Domain, Report]:
    report = Report()
    return check_domain(definition.form, definition.name, report), report


def forget_domains() -> None:
    _domain_file.cache_clear()
    _domain.cache_clear()


def _checked_domain(definition: Definition, report: Report) -> Domain:
    domain, found = _domain(definition)
    report.extend(found)
    return domain


def _named_domain(definition: Definition, report: Report) -> Atom | None:
    for item in definition.form.items[2:]:
        if isinstance(item, Form) and item.head == ":domain":
            if len(item.items) == 2 and isinstance(item.items[1], Atom):
                return item.items[1]
            report.error(item, "expected (:domain NAME)")
    return None


def _candidates(
    document: Document, name: str | None, given: PathLike | None, context: Context
) -> Iterator[tuple[Document, Report]]:
    """The documents that may hold a domain, best first, each with its syntax errors unless they are known."""
    if given:
        paths = [locate(given)]
    else:
        yield document, Report()
        yield from ((other, Report()) for other in context.documents if other.of_kind("domain"))
        path = document.path
        paths = [path.with_name(file.format(path.stem)) for file in DOMAIN_FILES] if path else []
    for path in paths:
        with suppress(OSError):
            if given or path.is_file():
                yield _domain_file(context.read(path), path)
    for folder in () if given else DOMAINS.iterdir():
        if folder.name == name:
            yield _domain_file(context.read(folder / DOMAIN_FILES[0]), folder / DOMAIN_FILES[0])


def find_domain(
    document: Document, definition: Definition, report: Report, given: PathLike | None = None, context: Context = _ALONE
) -> Domain | None:
    """The domain in `given`, else in the same file, else in a domain file beside it, else among the bundled ones."""
    named = _named_domain(definition, report)
    name = named.text if named else None
    nearest: tuple[Definition, Report] | None = None
    for candidate, syntax in _candidates(document, name, given, context):
        domains = candidate.of_kind("domain")
        if exact := [each for each in domains if name in (each.name, None)]:
            nearest = exact[0], syntax
            break
        if syntax.error_count and not domains:
            report.extend(syntax)
            return None
        nearest = nearest or ((domains[0], syntax) if domains else None)

    span = named or definition.form.items[1]
    if nearest is None:
        known = (folder.name for folder in DOMAINS.iterdir())
        where = f"{given} defines no domain" if given else "put it in domain.oomdp beside this file, or pass --domain"
        if name is None and not report.error_count:
            report.error(span, "no domain is named, and none is at hand", where if given else "add (:domain NAME)")
        elif name and not report.error_count:
            report.unknown(span, "domain", name, () if given else known, where)
        return None
    found, syntax = nearest
    report.extend(syntax)
    if name not in (found.name, None):
        # Published problems often misname their domain. A wrong domain still fails on its undeclared names.
        report.warn(span, f"this names the domain '{name}', but the one found is '{found.name}'")
    domain = _checked_domain(found, report)
    return None if found.form.source.is_garbled(0) and found.form.source is not document.source else domain


def problem_in(
    document: Document,
    definition: Definition,
    report: Report,
    domain_file: PathLike | None = None,
    parameters: Mapping[str, Number] | None = None,
    context: Context = _ALONE,
) -> Problem | None:
    domain = find_domain(document, definition, report, domain_file, context)
    if domain is None:
        return None
    own = Report()
    own.excused, own.error_count = set(report.excused), report.error_count
    problem = check_problem(definition.form, definition.name, domain, own, parameters)
    named = _named_domain(definition, own)
    if named and named.text != domain.name and len(errors := own.errors) >= _TOO_MANY_ERRORS:
        message = f"this problem is for the domain '{named.text}', and does not fit '{domain.name}'"
        hint = (
            f"against {domain.span.source.name} it has {plural(len(errors), 'error')}, "
            f"from line {errors[0].line}: {errors[0].message}; pass the right domain with --domain"
        )
        report.withdraw("this names the domain")
        report.error(named, message, hint)
        return None
    report.extend(own)
    return problem


def check_document(
    document: Document, report: Report, domain_file: PathLike | None = None, context: Context = _ALONE
) -> list[Domain | Problem | OptionsText]:
    """Check every definition of a document, and return those that have a domain to be checked against."""
    checked: list[Domain | Problem | OptionsText] = []
    for definition in document.definitions:
        if definition.kind == "domain":
            checked.append(_checked_domain(definition, report))
        elif definition.kind == "options":
            if domain := find_domain(document, definition, report, domain_file, context):
                objects = _objects_at_hand([document, *context.documents], domain)
                checked.append(check_options(definition.form, definition.name, domain, report, objects))
                if not report.error_count:
                    named_options(definition.form, report)
        elif problem := problem_in(document, definition, report, domain_file, context=context):
            checked.append(problem)
            if not report.error_count:
                check_objective(problem, report)
    return checked


def _objects_at_hand(documents: list[Document], domain: Domain) -> dict[str, tuple[str, ...]]:
    """Rules may be meant for one problem, and name its objects."""
    objects: dict[str, tuple[str, ...]] = {}
    for definition in (definition for document in documents for definition in document.of_kind("problem")):
        report = Report()
        problem = check_problem(definition.form, definition.name, domain, report)
        objects |= {} if report.error_count else problem.objects
    return objects
