"""Checks a `(define (domain ...))`."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from pod_logic.errors import suggest
from pod_logic.language.definitions import ActionSchema, Domain, NamedEffect, Signature
from pod_logic.language.derived import DerivedChecker, check_dependencies
from pod_logic.language.diagnostics import Malformed, Report
from pod_logic.language.expressions import hiding
from pod_logic.language.keywords import ACTION_PARTS, CONNECTIVES, UNSUPPORTED, refusal
from pod_logic.language.reader import Atom, Form, Node
from pod_logic.language.scope import JOIN_HINT, variables_of
from pod_logic.language.sections import SettingsChecker, contents, each, sort_sections
from pod_logic.language.syntax import NOTHING, TOTALS, TRUE, Parameter
from pod_logic.language.types import BOOL, INT, NUMBER, Enum, Objects, SetOf, Type


def check_domain(definition: Form, name: str, report: Report) -> Domain:
    domain = Domain(name, span=definition.items[1])
    _DomainChecker(domain, report).check(definition)
    return domain


class _DomainChecker(SettingsChecker):
    def check(self, definition: Form) -> None:
        domain, report = self.domain, self.report
        sections = sort_sections(definition, "domain", report)
        self.may_borrow = not sections[":classes"]
        self._class_bodies: dict[str, list[Node]] = {}
        self._effect_bodies: dict[str, Node] = {}
        self._parent_nodes: dict[str, Node] = {}

        for form in sections[":types"]:
            self._types(form)
        each(contents(sections[":classes"]), self._class, report, declares=True)
        self._check_hierarchy()
        for name in sorted(self._class_bodies, key=lambda name: len(domain.lineage(name))):
            errors = report.error_count
            each(self._class_bodies[name], partial(self._attributes, name), report, declares=True)
            if report.error_count > errors:
                report.excused.add(f"class {name}")
        for form in sections[":constants"]:
            self.declare_objects(form.items[1:], domain.constants, domain.object_spans)
        each(contents(sections[":predicates"]), lambda form: self._symbol(form, BOOL), report, declares=True)
        for form in sections[":functions"]:
            self._functions(form)
        derived = DerivedChecker(self, sections[":derived"])
        each(sections[":effect"], self._declare_effect, report, declares=True)

        each(sections[":action"], self._action, report)
        derived.check_bodies()
        for name, body in self._effect_bodies.items():
            declared = domain.effects[name]
            domain.effects[name] = replace(declared, body=self.effect(body, variables_of(declared.parameters)))
        check_dependencies(domain, report)
        self.read_settings(sections, domain.settings)
        self.read_legend(sections, domain.settings)

    def _declare_type(self, node: Node, parents: list[str]) -> str:
        name = self.name(node, "a type's name")
        if name != "object":
            known = self.domain.parents.get(name, ())
            self.domain.parents[name] = tuple(dict.fromkeys((*known, *(p for p in parents if p != "object"))))
            self.domain.type_spans.setdefault(name, node)
        return name

    def _types(self, form: Form) -> None:
        for names, parent in self.typed_list(form.items[1:]):
            with suppress(Malformed):
                nodes = parent.items[1:] if isinstance(parent, Form) and parent.head == "either" else [parent]
                parents = [self._declare_type(node, []) for node in nodes if node is not None]
                for node in names:
                    self._declare_type(node, parents)

    def _class(self, form: Form) -> None:
        items = self.form(form, "(CLASS [- PARENT] (ATTRIBUTE... - TYPE)...)", 1)
        split = next((n for n, item in enumerate(items) if isinstance(item, Form)), len(items))
        groups = list(self.typed_list(items[:split]))
        if len(groups) != 1 or len(groups[0][0]) != 1:
            raise self.report.error(form, "expected (CLASS [- PARENT] (ATTRIBUTE... - TYPE)...)")
        (head,), parent = groups[0]
        if self.name(head, "a class's name") in (*self.domain.classes, "object"):
            raise self.report.error(head, f"the class '{head.written}' is declared twice")
        name = self._declare_type(head, [self.name(parent, "a parent class")] if parent else [])
        self.domain.classes[name] = {}
        self._class_bodies[name] = items[split:]
        if parent:
            self._parent_nodes[name] = parent

    def _check_hierarchy(self) -> None:
        domain = self.domain
        for name, node in self._parent_nodes.items():
            if node.written.lower() not in domain.parents:
                self.report.unknown(node, "class", node.written.lower(), domain.parents)
                self.report.excused.add(f"class {name}")
        for name, parents in domain.parents.items():
            if name != "object" and name in domain.lineage(*parents):
                self.report.error(
                    domain.type_spans[name], f"'{name}' is its own ancestor", cause=frozenset(domain.lineage(name))
                )

    def _attributes(self, owner: str, group: Form) -> None:
        for names, type_node in self.typed_list(group.items):
            if type_node is None:
                raise self.report.error(group, "an attribute needs a type", "write (NAME - TYPE)")
            type = self.type(type_node)
            if type in (INT, NUMBER) or isinstance(type, SetOf):
                hint = "use bool, (int LOW HIGH), (enum ...), real or a class"
                self.report.error(type_node, f"an attribute cannot be of type {type}", hint)
            for node in names:
                name = self.name(node, "an attribute's name")
                if name in self.domain.attributes(owner):
                    self.report.error(node, f"{owner} already has an attribute '{name}'")
                else:
                    holder = Parameter("?object", Objects((owner,)))
                    self.domain.classes[owner][name] = Signature(name, (holder,), type, span=node)

    def _symbol(self, form: Form, type: Type) -> None:
        head, *items = self.form(form, "(NAME PARAMETERS)", 1)
        name = self.name(head)
        # Published domains repeat a variable here, as in (in ?obj ?obj), where it binds nothing.
        signature = Signature(name, self.parameter_list(items, finite=True, distinct=False), type, span=head)
        if any(isinstance(parameter.type, SetOf) for parameter in signature.parameters):
            self.report.error(form, "a predicate or a function cannot take a set")
        if name == "=":
            self.report.warn(head, "'=' is built in, so this declaration is ignored")
            return
        if name in CONNECTIVES:
            raise self.report.error(
                head, f"'{name}' is built in, and cannot be declared", "list declarations without it"
            )
        if name in TOTALS and (signature.parameters or type == BOOL):
            name = hiding(name)
            signature = replace(signature, name=name)
        if self.domain.symbols.get(name) == signature:
            self.report.warn(head, f"'{name}' is declared twice")
        elif self.is_declared(name):
            raise self.report.error(head, f"'{name}' is declared twice")
        self.domain.symbols[name] = signature

    def _functions(self, form: Form) -> None:
        for headers, type_node in self.typed_list(form.items[1:]):
            type = NUMBER if type_node is None or type_node.written.lower() == "number" else self.type(type_node)
            if isinstance(type, (SetOf, Enum)):
                self.report.error(form, f"a function cannot be of type {type}", "make it an attribute of a class")
            each(headers, partial(self._symbol, type=NUMBER if type == INT else type), self.report, declares=True)
            if type == INT:
                self.domain.whole_functions.update(header.head for header in headers if isinstance(header, Form))

    def _declare_effect(self, form: Form) -> None:
        _, header, body = self.form(form, "(:effect (NAME PARAMETERS) EFFECT)", 3, 3)
        head, *items = self.form(header, "(NAME PARAMETERS)", 1)
        name = self.name(head)
        if name in ("and", "not"):
            raise self.report.error(head, f"'{name}' is built in, and cannot be declared")
        if self.is_declared(name) or name in self.domain.effects:
            raise self.report.error(head, f"'{name}' is declared twice")
        self.domain.effects[name] = NamedEffect(name, self.parameter_list(items, finite=False), NOTHING, span=head)
        self._effect_bodies[name] = body

    def _action(self, form: Form) -> None:
        _, head, *rest = self.form(form, "(:action NAME :parameters (...) :precondition ... :effect ...)", 2)
        name = self.name(head, "the action's name")
        parts = self._action_parts(rest)
        # PDDL 1.2's :vars are parameters in all but name.
        lists = [self.form(parts[key], "a list of parameters") for key in (":parameters", ":vars") if key in parts]
        parameters = tuple(parameter for items in lists for parameter in self.parameter_list(items, finite=True))
        variables = variables_of(parameters)
        precondition = self.condition(parts[":precondition"], variables) if ":precondition" in parts else TRUE
        effect = self.effect(parts[":effect"], variables) if ":effect" in parts else NOTHING
        action = ActionSchema(name, parameters, precondition, effect, span=head)
        earlier = self.domain.actions.setdefault(name, action)
        if earlier is not action:
            say = self.report.warn if earlier == action else self.report.error
            say(head, f"the action '{name}' is declared twice", f"the first is on line {earlier.span.line}")

    def _action_parts(self, items: list[Node]) -> dict[str, Node]:
        parts: dict[str, Node] = {}
        for index in range(0, len(items), 2):
            key = items[index]
            if isinstance(key, Form):
                if key.head in ACTION_PARTS:
                    raise self.report.error(
                        key, f"'{key.head}' takes no parentheses of its own", f"write {key.head} (...)"
                    )
                self.report.error(key, "expected :parameters, :precondition or :effect", JOIN_HINT)
                if not parts:
                    raise Malformed
                break
            if key.text in UNSUPPORTED:
                raise self.report.error(key, refusal(key.text), cause=key.text)
            if key.text not in ACTION_PARTS:
                raise self.report.error(key, f"unknown part of an action '{key.text}'", suggest(key.text, ACTION_PARTS))
            value = items[index + 1] if index + 1 < len(items) else None
            if value is None or (isinstance(value, Atom) and value.type == "KEYWORD"):
                raise self.report.error(key, f"nothing follows '{key.text}'")
            if key.text in parts:
                self.report.error(key, f"'{key.text}' is given twice")
            parts[key.text] = value
        return parts
