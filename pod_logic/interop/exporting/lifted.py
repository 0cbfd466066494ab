"""A task that uses none of the language's additions, as standard PDDL or PPDDL with its own schemas."""

from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import groupby

from pod_logic.interop.exporting.trees import NO_COST, objective_sections, pddl_names, section
from pod_logic.language.arithmetic import COMPARISONS
from pod_logic.language.definitions import Signature
from pod_logic.language.printer import Tree, flat
from pod_logic.language.syntax import (
    FALSE,
    TOTAL_COST,
    TOTALS,
    Apply,
    Call,
    Choose,
    Const,
    Effect,
    Expr,
    ForEach,
    Op,
    Parameter,
    Probabilistic,
    Quantified,
    Read,
    Together,
    Update,
    Var,
    When,
    children,
    walk,
)
from pod_logic.language.types import BOOL, NUMBER, OBJECT, Objects, Type, value_text
from pod_logic.model.task import Task

_OPERATORS = {"and", "or", "not", "imply", "+", "-", "*", "/", *COMPARISONS}


def is_plain(task: Task) -> bool:
    domain, settings = task.domain, task.world.settings
    symbols, derived, actions = domain.symbols.values(), domain.derived.values(), domain.actions.values()
    roots: list[Expr | Effect | None] = [settings.goal, *(each.body for each in derived)]
    roots += [part for each in actions for part in (each.precondition, each.effect)]
    return (
        not domain.classes
        and settings.terminal is None
        and all(each.type in (BOOL, NUMBER) for each in symbols)
        and all(each.type == BOOL for each in derived)
        and all(_over_objects(each.parameters) for group in (symbols, derived, actions) for each in group)
        and all(_is_standard(node, task) for node in walk(*roots))
        and all(map(_is_random_fact, walk(settings.start)))
    )


def _over_objects(parameters: Sequence[Parameter]) -> bool:
    return all(isinstance(each.type, Objects) for each in parameters)


def _is_standard(node: Expr | Effect, task: Task) -> bool:
    match node:
        case Op("=", args):
            return not any(_is_condition(arg, task) for arg in args)
        case Op():
            return node.name in _OPERATORS
        case Quantified():
            return node.name in ("exists", "forall") and _over_objects(node.parameters)
        case ForEach():
            return _over_objects(node.parameters)
        case Probabilistic():
            return all(isinstance(probability, Const) for probability, _ in node.branches)
        case Update("assign"):
            return not _is_condition(node.place, task)
    return not isinstance(node, (Choose, Apply)) and node != Const(None)


def _is_condition(expr: Expr, task: Task) -> bool:
    if isinstance(expr, Read):
        return task.domain.symbols[expr.name].type == BOOL
    if isinstance(expr, Op):
        return expr.name not in "+-*/"
    return isinstance(expr, (Call, Quantified)) or (isinstance(expr, Const) and isinstance(expr.value, bool))


def _is_random_fact(node: Expr | Effect) -> bool:
    """Whether a node of `:start` can stand in PPDDL's `:init`."""
    return isinstance(node, (Together, Probabilistic, Read, Const)) or (isinstance(node, Update) and node.name == "add")


def lifted_trees(task: Task) -> tuple[list[Tree], list[Tree]]:
    writer = _Writer(task)
    return writer.domain(), writer.problem()


class _Writer:
    def __init__(self, task: Task) -> None:
        self._task = task
        # Some planners keep types, predicates and objects in one namespace.
        self._names = pddl_names()
        self._variables = pddl_names()
        self._title = pddl_names()
        borrowed = {name: task.world.objects[name] for name, _, _ in task.domain.borrowed}
        self._constants = task.domain.constants | borrowed

    def _symbol(self, name: str) -> str:
        return name if name in TOTALS else self._names(name, "symbol")

    def _type(self, type: Type) -> str:
        assert isinstance(type, Objects)
        names = [name if name == "object" else self._names(name, "type") for name in type.names]
        return names[0] if len(names) == 1 else f"(either {' '.join(names)})"

    def _typed(self, pairs: Sequence[tuple[str, Type]]) -> list[Tree]:
        groups = [(" ".join(name for name, _ in group), type) for type, group in groupby(pairs, lambda pair: pair[1])]
        # Some parsers do not know the type `object`, which is what names at the end have anyway.
        untyped: list[Tree] = [groups.pop()[0]] if groups and groups[-1][1] == OBJECT else []
        return [*(f"{names} - {self._type(type)}" for names, type in groups), *untyped]

    def _parameters(self, parameters: Sequence[Parameter]) -> list[Tree]:
        return self._typed([(f"?{self._variables(each.name[1:])}", each.type) for each in parameters])

    def _declared(self, members: Mapping[str, tuple[str, ...]], kind: str) -> list[Tree]:
        pairs = [(name, type) for name, types in members.items() for type in types or ("object",)]
        return self._typed([(self._names(name, kind), Objects((type,))) for name, type in pairs])

    def _header(self, signature: Signature) -> Tree:
        return [self._symbol(signature.name), *self._parameters(signature.parameters)]

    def _tree(self, node: Expr | Effect) -> Tree:
        parts = [self._tree(child) for child in children(node)]
        match node:
            case Const(value):
                if isinstance(value, bool):
                    return ["and" if value else "or"]
                return self._names(value, "object") if isinstance(value, str) else value_text(value)
            case Var(name):
                return f"?{self._variables(name[1:])}"
            case Read(name) | Call(name):
                return [self._symbol(name), *parts]
            case Op("+" | "*" as name):
                return reduce(lambda left, right: [name, left, right], parts)
            case Update("add" | "delete" as name):
                return parts[0] if name == "add" else ["not", parts[0]]
            case Op(name) | Update(name):
                return [name, *parts]
            case Quantified(name, parameters):
                return [name, self._parameters(parameters), *parts]
            case ForEach(parameters):
                return ["forall", self._parameters(parameters), *parts]
        return [{Together: "and", When: "when", Probabilistic: "probabilistic"}[type(node)], *parts]

    def domain(self) -> list[Tree]:
        domain = self._task.domain
        signatures = [each for each in (*domain.symbols.values(), *domain.derived.values()) if each.name not in TOTALS]
        functions = [self._header(each) for each in signatures if each.type != BOOL]
        functions += [[TOTAL_COST]] * self._counts_costs()
        tree: list[Tree] = [
            "define",
            ["domain", self._title(domain.name)],
            *section(":types", self._declared({k: v for k, v in domain.parents.items() if k != "object"}, "type")),
            *section(":constants", self._declared(self._constants, "object")),
            *section(":predicates", [self._header(each) for each in signatures if each.type == BOOL]),
            *section(":functions", [f"{flat(each)} - number" for each in functions]),
            *([":derived", self._header(each), self._tree(each.body)] for each in domain.derived.values()),
        ]
        for action in domain.actions.values():
            name, parameters = self._names(action.name, "action"), self._parameters(action.parameters)
            parts: list[Tree] = [":precondition", self._tree(action.precondition), ":effect", self._tree(action.effect)]
            tree.append([":action", name, ":parameters", parameters, *parts])
        return tree

    def _counts_costs(self) -> bool:
        nodes = walk(*(action.effect for action in self._task.domain.actions.values()))
        return self._task.objective.total == TOTAL_COST or Read(TOTAL_COST, ()) in nodes

    def problem(self) -> list[Tree]:
        task, settings = self._task, self._task.world.settings
        facts: list[Tree] = [NO_COST] * self._counts_costs()
        for (symbol, args), value in task.problem.init.items():
            atom = self._tree(Read(symbol, tuple(map(Const, args))))
            facts.append(atom if value is True else ["=", atom, value_text(value)])
        if settings.start:
            facts += map(
                self._tree, settings.start.effects if isinstance(settings.start, Together) else [settings.start]
            )
        objects = {name: types for name, types in task.world.objects.items() if name not in self._constants}
        return [
            "define",
            ["problem", self._title(task.name)],
            [":domain", self._title(task.domain.name)],
            *section(":objects", self._declared(objects, "object")),
            [":init", *facts],
            *objective_sections(task, self._tree(settings.goal or FALSE)),
        ]
