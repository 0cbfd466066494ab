"""Checks a `(define (problem ...))` against its domain."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress

from pod_logic.errors import unknown_name
from pod_logic.language.definitions import Domain, Piece, Problem, Scatter
from pod_logic.language.diagnostics import Malformed, Report, plural
from pod_logic.language.maps import EMPTY, cells, placements
from pod_logic.language.reader import Atom, Form, Node, read
from pod_logic.language.sections import Sections, SettingsChecker, contents, each, sort_sections
from pod_logic.language.source import Source, Span
from pod_logic.language.syntax import REWARD, Const, Effect, Expr, Together, Update
from pod_logic.language.types import (
    BOOL,
    UNKNOWN,
    Number,
    Objects,
    Place,
    Type,
    Value,
    in_range,
    is_numeric,
    place_text,
    value_text,
)

_MAX_SCATTER = 100_000


def check_problem(
    definition: Form, name: str, domain: Domain, report: Report, parameters: Mapping[str, Number] | None = None
) -> Problem:
    """`parameters` replace the defaults of a family."""
    problem = Problem(name, domain, span=definition.items[1])
    sections = sort_sections(definition, "problem", report)
    _ProblemChecker(problem, report).check(sections, parameters or {})
    return problem


def read_facts(text: str, domain: Domain, objects: Mapping[str, tuple[str, ...]]) -> dict[Place, Value]:
    """The values that a text gives in the manner of `:init`."""
    report = Report()
    checker = _ProblemChecker(Problem("facts", domain), report)
    checker.objects = dict(objects)
    checker._init(read(Source(text, "<facts>"), report) or [])
    report.raise_errors()
    return checker._denied | checker.problem.init


def check_objective(problem: Problem, report: Report) -> None:
    """Separate from `check_problem`, because the caller may supply the discount."""
    settings, domain = problem.in_force, problem.domain
    if settings.discount is not None:
        return
    if settings.goal is None:
        report.error(problem.span, "a task needs a goal or a discount", "add (:goal CONDITION) or (:discount 0.95)")
    elif domain.classes and declares_rewards(problem):
        report.error(problem.span, "rewards need a discount", "add (:discount 0.95), or pass --discount")


def declares_rewards(problem: Problem) -> bool:
    nodes = problem.domain.reach(*(action.effect for action in problem.domain.actions.values()))
    earns = any(isinstance(node, Update) and node.place.name == REWARD for node in nodes)
    return earns or problem.in_force.goal_reward is not None


def _keyword(parameter: str) -> str:
    """A parameter's name as Python can spell it."""
    return parameter.replace("-", "_")


class _ProblemChecker(SettingsChecker):
    def __init__(self, problem: Problem, report: Report) -> None:
        super().__init__(problem.domain, report)
        self.problem = problem
        self.parameters = problem.parameters
        self._given: set[Place] = set()  # by the map or a scatter
        self._denied: dict[Place, Value] = {}  # said to be false or none
        self._random_init: list[Effect] = []

    def check(self, sections: Sections, overrides: Mapping[str, Number]) -> None:
        problem, report = self.problem, self.report
        each(contents(sections[":parameters"]), lambda form: self._parameter(form, overrides), report, declares=True)
        for name in sorted(
            overrides.keys() - set(map(_keyword, self.parameters)) - self.parameters.keys() - report.excused
        ):
            raise unknown_name(f"parameter of {problem.name}:", name, self.parameters)
        for form in sections[":objects"]:
            self.declare_objects(form.items[1:], problem.objects, problem.object_spans)
        self._check_borrowed()
        self.read_legend(sections, problem.settings)
        errors = report.error_count
        each(sections[":scatter"], self._scatter, report)
        if report.error_count == errors:
            each(sections[":map"], self._map, report)
            if sections[":map"] or not errors:
                self._check_room()
        self._init(contents(sections[":init"]))
        self.read_settings(sections, problem.settings)
        if self._random_init:
            start = problem.in_force.start
            problem.settings.start = Together((*self._random_init, *([start] if start else [])))
        if not report.error_count:
            self._check_numbers_given()

    def _parameter(self, form: Form, overrides: Mapping[str, Number]) -> None:
        key, default = self.form(form, "(NAME DEFAULT)", 2, 2)
        name = self.name(key)
        if name in self.parameters:
            raise self.report.error(key, f"the parameter '{name}' is declared twice")
        if name in ("seed", "problem"):
            raise self.report.error(key, f"'{name}' chooses what is loaded, so no parameter can have that name")
        self.problem.parameter_spans[name] = key
        self.parameters[name] = overrides.get(name, overrides.get(_keyword(name), self.number(default)))

    def _check_borrowed(self) -> None:
        warned = set()
        for name, type, span in self.domain.borrowed:
            if name not in self.objects:
                self.report.unknown(span, "object", name, self.objects, "declare it under :constants")
            elif isinstance(type, Objects) and not self.has_type(name, type):
                self.report.error(span, f"expected a value of type {type}, but the problem's '{name}' is not")
            elif name not in warned:
                warned.add(name)
                self.report.warn(span, f"only the problem declares '{name}'", "declare it under :constants")

    def _scatter(self, form: Form) -> None:
        _, amount, what, *rest = self.form(form, '(:scatter COUNT WHAT ["CHARACTERS"])', 3, 4)
        characters = self.string(rest[0], "the characters of the free cells") if rest else None
        piece = self.piece(
            self.form(what, "(CLASS (ATTRIBUTE VALUE)...)", 1) if isinstance(what, Form) else [what], bool(rest)
        )
        count = self.whole_number(amount)
        if not 0 <= count <= _MAX_SCATTER:
            raise self.report.error(amount, f"the count is {count}, but must be from 0 to {_MAX_SCATTER:,}")
        if not piece.is_class and count != 1:
            raise self.report.error(amount, f"'{piece.name}' is one object, so its count must be 1")
        if drawn := set(characters or "") & self.problem.in_force.legend.keys():
            raise self.report.error(rest[0], f"'{min(drawn)}' is in the legend, so it does not mark a free cell")
        if not piece.is_class:
            self._give(piece.name, piece, characters is not None, what)
        self.problem.scatters.append(Scatter(count, piece, characters, span=form))

    def _give(self, name: str, piece: Piece, on_map: bool, span: Span) -> None:
        if on_map and ("x", (name,)) in self._given:
            raise self.report.error(span, f"'{name}' is placed on the map twice")
        attributes = [attribute for attribute, _ in piece.values] + (["x", "y"] if on_map else [])
        self._given.update((attribute, (name,)) for attribute in attributes)

    def _map(self, form: Form) -> None:
        problem, nodes = self.problem, form.items[1:]
        rows = problem.rows = tuple(self.string(node, "a row of the map") for node in nodes)
        legend = problem.in_force.legend
        self._check_widths(nodes)

        def cell(x: int, y: int) -> Span:
            row = nodes[len(rows) - 1 - y]
            return Span(row.source, row.start + 1 + x, row.start + 2 + x)

        known = {*EMPTY, *legend, *(c for scatter in problem.scatters for c in scatter.characters or "")}
        for x, y, character in cells(rows):
            if character not in known and f'"{character}"'.lower() not in self.report.excused:
                known.add(character)
                hint = f"the legend has: {' '.join(legend)}" if legend else "there is no (:legend ...)"
                self.report.error(cell(x, y), f"{character!r} is not in the legend", hint)
        for name, piece, x, y in placements(rows, legend):
            with suppress(Malformed):
                if piece.is_class:
                    if name in self.objects:
                        raise self.report.error(cell(x, y), f"the map makes '{name}', which is already declared")
                    self.objects[name] = (piece.name,)
                    self.drawn_classes.add(piece.name)
                    problem.object_spans[name] = cell(x, y)
                self._give(name, piece, True, cell(x, y))
            if not self._check_position(piece, x, y, cell(x, y)):
                return

    def _check_widths(self, nodes: list[Node]) -> None:
        for usual, _ in Counter(map(len, self.problem.rows)).most_common(1):
            for node, row in zip(nodes, self.problem.rows):
                if len(row) != usual:
                    message = f"the map is ragged: this row has {plural(len(row), 'cell')}, and most have {usual}"
                    self.report.warn(node, message, "cells past the end of a row are empty")

    def _check_position(self, piece: Piece, x: int, y: int, span: Span) -> bool:
        attributes = self.domain.attributes(*((piece.name,) if piece.is_class else self.objects[piece.name]))
        for axis, value in (("x", x), ("y", y)):
            if not in_range(value, attributes[axis].type):
                self.report.error(
                    span, f"the map puts {piece.name} at {axis} = {value}, outside {attributes[axis].type}"
                )
                return False
        return True

    def _check_room(self) -> None:
        for scatter in self.problem.scatters:
            if scatter.characters is None:
                continue
            marks = set(scatter.characters)
            free = [(x, y) for x, y, character in cells(self.problem.rows) if character in marks]
            within = (other for other in self.problem.scatters if other.characters and set(other.characters) <= marks)
            needed = max(scatter.count, sum(other.count for other in within))
            if needed > len(free):
                message = f'{needed} objects need a cell marked "{scatter.characters}", but the map has {len(free)}'
                self.report.error(scatter.span, message)
            else:
                all(self._check_position(scatter.piece, x, y, scatter.span) for x, y in free)

    def _init(self, items: list[Node]) -> None:
        init, denied, plain_words, no_variables = self.problem.init, self._denied, self.plain_words, dict[str, Type]()
        for item in items:
            place = plain_words(item, no_variables)
            if place and not (denied and place in denied):
                init[place] = True
            else:
                with suppress(Malformed):
                    self._initial(item)

    def _initial(self, item: Node) -> None:
        head = item.head if isinstance(item, Form) else ""
        if isinstance(item, Atom) or head not in ("and", "not", "=", "probabilistic"):
            if head == "at" and isinstance(item, Form) and [n.type for n in item.items[1:2]] == ["NUMBER"]:
                if isinstance(item.items[-1], Form):
                    raise self.report.error(item, "timed initial literals are not supported", cause="timed")
            self._set(item, item, True)
        elif head == "and":
            self._init(item.items[1:])
        elif head == "probabilistic":
            self._random_init.append(self.effect(item, {}))
        elif head == "not":
            self._set(item, self.form(item, "(not ATOM)", 2, 2)[1], False)
        else:
            _, target, value = self.form(item, "(= PLACE VALUE)", 3, 3)
            if not self._total(target):
                self._set(item, target, value)
            elif self.number(value) != 0:
                self.report.warn(value, "running totals count from 0, so this value is ignored")

    def _set(self, item: Node, target: Node, given: Node | bool) -> None:
        errors = self.report.error_count
        read, type = self.place(target, {})
        if self.report.error_count > errors or type == UNKNOWN:
            return
        args = tuple(arg.value for arg in read.args if isinstance(arg, Const))
        if len(args) < len(read.args) or None in args:
            raise self.report.error(target, "the arguments of an initial fact must be objects or constants")
        if isinstance(given, bool) and type != BOOL:
            raise self.report.error(target, f"'{read.name}' needs a value", f"write (= {target.written} VALUE)")
        value: Expr = Const(given) if isinstance(given, bool) else self.initial_value(given, type, read.name)
        place, problem = (read.name, args), self.problem
        earlier = self._denied.get(place, problem.init.get(place))
        if place in self._given:
            raise self.report.error(item, f"the map or a scatter already sets {place_text(place)}")
        if place in problem.drawn or (earlier is not None and Const(earlier) != value):
            shown = "a drawn one" if place in problem.drawn else value_text(earlier)
            raise self.report.error(item, f"{place_text(place)} already has another value, {shown}")
        if not isinstance(value, Const):
            problem.drawn[place] = value
        elif value.value is False or value.value is None:
            self._denied[place] = value.value
        else:
            problem.init[place] = value.value

    def _check_numbers_given(self) -> None:
        problem = self.problem
        nodes = self.domain.reach(problem.in_force.start)
        started = {node.place.name for node in nodes if isinstance(node, Update) and node.name == "assign"}

        def needed(types: tuple[str, ...]) -> list[str]:
            attributes = self.domain.attributes(*types).values()
            return [each.name for each in attributes if is_numeric(each.type) and each.name not in started]

        reported = set()
        needs = {types: needed(types) for types in set(self.objects.values())}
        for name, types in self.objects.items():
            for attribute in needs[types]:
                place = (attribute, (name,))
                given = place in self._given or place in problem.init or place in problem.drawn
                if not given and (types, attribute) not in reported:
                    reported.add((types, attribute))
                    span = problem.object_spans.get(name, problem.span)
                    self.report.error(
                        span, f"{place_text(place)} has no value", "give it in :init, on the map or by :start"
                    )
        for scatter in problem.scatters:
            supplied = [*dict(scatter.piece.values), *("xy" if scatter.characters is not None else "")]
            for attribute in needed((scatter.piece.name,)) if scatter.piece.is_class else ():
                if attribute not in supplied:
                    hint = f"write ({scatter.piece.name} ({attribute} VALUE))"
                    self.report.error(scatter.piece.span, f"the scattered objects have no '{attribute}'", hint)
