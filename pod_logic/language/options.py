"""Checks a `(define (options ...))` against its domain."""

from collections.abc import Mapping
from dataclasses import replace

from pod_logic.language.definitions import Domain, OptionsText, Rule
from pod_logic.language.derived import DerivedChecker, check_dependencies
from pod_logic.language.diagnostics import Report
from pod_logic.language.expressions import Expressions
from pod_logic.language.reader import Atom, Form
from pod_logic.language.sections import each, sort_sections
from pod_logic.language.types import Objects


def with_derived(domain: Domain, options: OptionsText) -> Domain:
    """The domain as the options' rules see it."""
    extended = replace(domain, derived=domain.derived | options.derived)
    check_dependencies(extended, Report())
    return extended


def named_options(definition: Form, report: Report) -> list[tuple[str, str]]:
    """The domain's name with each option's, read without the domain."""
    sections = sort_sections(definition, "options", report)
    names = {
        key: [form.items[1] if form.items[1:] else form for form in sections[key]] for key in (":domain", ":option")
    }
    if not names[":domain"]:
        report.error(definition.items[1], "options must name their domain", "add (:domain NAME)")
    for node in (*names[":domain"], *names[":option"]):
        if isinstance(node, Form):
            report.error(node, "expected a name", cause=node.start)
    domains, options = ([node.text for node in nodes if isinstance(node, Atom)] for nodes in names.values())
    return [(domain, option) for domain in domains for option in options]


def check_options(
    definition: Form, name: str, domain: Domain, report: Report, objects: Mapping[str, tuple[str, ...]] | None = None
) -> OptionsText:
    """Rules may name the domain's constants, and `objects` if they are meant for one problem."""
    sections = sort_sections(definition, "options", report)
    checker = Expressions(replace(domain, derived=dict(domain.derived), symbols=dict(domain.symbols)), report)
    checker.objects.update({name: type.names for name, type, _ in domain.borrowed if isinstance(type, Objects)})
    checker.objects.update(objects or {})
    checker.may_read_goal = True
    text = OptionsText(name, domain.name, domain=domain, span=definition.items[1])

    DerivedChecker(checker, sections[":derived"]).check_bodies()
    check_dependencies(checker.domain, report)
    text.derived = {key: value for key, value in checker.domain.derived.items() if key not in domain.derived}
    for hidden in text.derived.keys() & domain.symbols.keys():
        report.error(text.derived[hidden].span, f"the domain already declares '{hidden}'")

    def option(form: Form) -> None:
        _, head, *items = checker.form(form, "(:option NAME (:rule ...)...)", 2)
        if checker.name(head, "the option's name") in text.options:
            raise report.error(head, f"the option '{head.written}' is declared twice")
        rules: list[Rule] = []
        each(items, lambda item: rules.append(_rule(item, checker)), report)
        text.options[checker.name(head)] = tuple(rules)

    each(sections[":option"], option, report)
    return text


def _rule(form: Form, checker: Expressions) -> Rule:
    if form.head != ":rule":
        raise checker.report.error(form, "expected (:rule (VARIABLES) CONDITION ACTION)")
    _, declared, test, action = checker.form(form, "(:rule (VARIABLES) CONDITION ACTION)", 4, 4)
    parameters, variables = checker.bind(declared, {})
    condition = checker.condition(test, variables)
    head, *args = [action] if isinstance(action, Atom) else checker.form(action, "(ACTION ARGUMENT...)", 1)
    name, actions = checker.name(head, "an action"), checker.domain.actions
    if name not in actions:
        raise checker.report.unknown(head, "action", name, actions)
    checked = checker.arguments(action, name, actions[name].parameters, args, variables)
    return Rule(parameters, condition, name, checked, span=form)
