"""What a rule may say: the domain's predicates and comparisons, the goal, and terms derived from them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pod_logic.discovery.lifting.relational.clauses import Feature, Literal
from pod_logic.discovery.lifting.relational.movement import Move, Movement, move_of, movements
from pod_logic.language.arithmetic import COMPARISONS
from pod_logic.language.definitions import Derived, OptionsText, Signature
from pod_logic.language.options import with_derived
from pod_logic.language.syntax import (
    Call,
    Const,
    Expr,
    Op,
    Parameter,
    Quantified,
    Read,
    Var,
    conjuncts,
    free_variables,
    substitute,
    walk,
)
from pod_logic.language.types import BOOL, OBJECT, Objects, Type, is_finite
from pod_logic.model import paths
from pod_logic.model.task import Task


class Route(NamedTuple):
    """A move, with the features about its graph. There are none where one move always suffices."""

    move: Move
    movement: Movement
    reaches: Feature | None
    nearer: Feature | None


class Vocabulary:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self.domain = domain = tasks[0].domain
        self.derived: dict[str, Derived] = {}
        self.features: list[Feature] = []
        stored = [each for each in domain.symbols.values() if _is_predicate(each)]
        self.predicates = {each.name: self._add(each.parameters, _atom(Read, each)) for each in stored}
        for each in filter(_is_predicate, domain.derived.values()):
            self.predicates[each.name] = self._add(each.parameters, _atom(Call, each))
        self.equality = self._add((Parameter("?a", OBJECT), Parameter("?b", OBJECT)), Op("=", (Var("?a"), Var("?b"))))
        self.comparisons = dict(self._comparisons())
        # For each predicate, and each truth value that some goal asks of it.
        self.goals = dict(self._goals())
        self.settled = {each.name: self._settled(each) for each in stored if self._is_stacked(each)}
        self.moves = {name for name, schema in domain.actions.items() if move_of(schema)}
        self.routes = {route.move.schema.name: route for each in movements(tasks) for route in self._routes(each)}
        self.extended = with_derived(domain, OptionsText(domain.name, domain.name, derived=self.derived))

    def _add(self, parameters: tuple[Parameter, ...], condition: Expr, is_static: bool | None = None) -> Feature:
        if is_static is None:
            is_static = all(task.evaluator.is_static(condition) for task in self._tasks)
        self.features.append(Feature(parameters, condition, is_static))
        return self.features[-1]

    def _fresh(self, name: str) -> str:
        while self.domain.signatures(name) or name in (*self.domain.derived, *self.domain.effects, *self.derived):
            name += "-2"
        return name

    def is_within(self, type: Type, wider: Type) -> bool:
        if isinstance(type, Objects) and isinstance(wider, Objects):
            return all(not set(wider.names).isdisjoint(self.domain.lineage(name)) for name in type.names)
        return type == wider

    def _comparisons(self) -> Iterator[tuple[Expr, Feature]]:
        """Those that a precondition makes of the action's parameters."""
        seen = set()
        for schema in self.domain.actions.values():
            for node in walk(schema.precondition):
                if isinstance(node, Op) and node.name in COMPARISONS and node not in seen:
                    parameters = tuple(each for each in schema.parameters if each.name in free_variables(node))
                    is_plain = all(isinstance(arg, (Var, Const)) for arg in node.args)
                    if not is_plain and len(parameters) == len(free_variables(node)):
                        seen.add(node)
                        yield node, self._add(parameters, node)

    def _goals(self) -> Iterator[tuple[tuple[str, bool], Feature]]:
        for name, feature in self.predicates.items():
            asked = [task.evaluator.goal_tables[name] for task in self._tasks if name in task.evaluator.goal_tables]
            for wanted in (True, False):
                if any(wanted in table.rows.values() for table in asked):
                    literal = feature.condition if wanted else Op("not", (feature.condition,))
                    yield (name, wanted), self._add(feature.parameters, Op("goal", (literal,)), True)

    def _is_stacked(self, predicate: Signature) -> bool:
        """Whether a goal chains a relation, so that the order of reaching its literals may matter."""
        if len(predicate.parameters) != 2 or not self.is_within(*(each.type for each in predicate.parameters)):
            return False
        asked = (task.evaluator.goal_tables.get(predicate.name) for task in self._tasks)
        chains = ([args for args, wanted in table.rows.items() if wanted] for table in asked if table)
        return any({x for x, _ in pairs} & {y for _, y in pairs} for pairs in chains)

    def _settled(self, predicate: Signature) -> Feature:
        """An object is settled if its link agrees with the goal, and so does every link further down the chain."""
        name, (upper, lower) = self._fresh(f"settled-{predicate.name}"), (each.type for each in predicate.parameters)
        x, y, z = Var("?x"), Var("?y"), Var("?z")

        def every(variable: Var, type: Type, test: Expr, body: Expr) -> Expr:
            return Quantified("forall", (Parameter(variable.name, type),), Op("imply", (test, body)))

        link = Read(predicate.name, (x, y))
        unclaimed = every(z, upper, Op("goal", (Read(predicate.name, (z, y)),)), Op("=", (z, x)))
        unwanted = (Op("not", (Op("goal", (Read(each, (x,)),)),)) for each in self._alternatives(predicate))
        supported = Op("and", (Call(name, (y,)), unclaimed, *unwanted))
        body: Expr = Op("and", (every(y, lower, Op("goal", (link,)), link), every(y, lower, link, supported)))
        parameter = Parameter(x.name if upper == lower else "?object", lower)
        if upper != lower:
            body = every(x, upper, Op("=", (x, Var(parameter.name))), body)
        self.derived[name] = Derived(name, (parameter,), BOOL, body)
        return self._add((parameter,), _atom(Call, self.derived[name]), False)

    def _alternatives(self, relation: Signature) -> Iterator[str]:
        """The unary predicates that objects start with only if they have no link in a relation."""
        starts = [task.world.initial.tables for task in self._tasks]
        for name, symbol in self.domain.symbols.items():
            if [each.type for each in symbol.parameters] == [relation.parameters[0].type] and symbol.type == BOOL:
                pairs = [(s[name].rows, s[relation.name].rows) for s in starts if name in s and relation.name in s]
                if any(own for own, _ in pairs) and not any((x,) in own for own, links in pairs for x, _ in links):
                    yield name

    def _routes(self, movement: Movement) -> list[Route]:
        if movement.is_direct:
            return [Route(move, movement, None, None) for move in movement.moves]
        action, context = movement.moves[0].schema.name, tuple(movement.context.values())
        reaches = paths.reaches(self._fresh(f"reaches-by-{action}"), context, movement.place, movement.edge)
        nearer = paths.nearer(self._fresh(f"nearer-by-{action}"), reaches)
        self.derived |= {reaches.name: reaches, nearer.name: nearer}
        here, there = (Var(each.name) for each in nearer.parameters[-3:-1])
        guard = substitute(movement.edge, {paths.HERE.name: there, paths.NEXT.name: here})
        self.features.append(toward := Feature(nearer.parameters, _atom(Call, nearer), True, guard))
        reaching = self._add(reaches.parameters, _atom(Call, reaches), True)
        return [Route(move, movement, reaching, toward) for move in movement.moves]

    def used(self, conditions: Sequence[Expr]) -> dict[str, Derived]:
        """The terms of its own that some conditions need."""
        called = {node.name for node in self.extended.reach(*conditions) if isinstance(node, Call)}
        return {name: each for name, each in self.derived.items() if name in called}

    def precondition(self, action: str) -> list[Literal]:
        """The conjuncts that are literals, over the numbers of the action's parameters."""
        schema = self.domain.actions[action]
        terms: dict[Expr, int | Const] = {Var(each.name): n for n, each in enumerate(schema.parameters)}
        found = []
        for part in conjuncts(schema.precondition):
            atom = part.args[0] if isinstance(part, Op) and part.name == "not" else part
            if isinstance(atom, (Read, Call)) and atom.name in self.predicates:
                args = tuple(arg if isinstance(arg, Const) else terms[arg] for arg in atom.args if _is_term(arg))
                if len(args) == len(atom.args):
                    found.append(Literal(self.predicates[atom.name], args, atom is part))
        return found


def _is_term(expr: Expr) -> bool:
    return isinstance(expr, (Var, Const))


def _is_predicate(signature: Signature) -> bool:
    return signature.type == BOOL and all(is_finite(each.type) for each in signature.parameters)


def _atom(kind: type[Read] | type[Call], signature: Signature) -> Expr:
    return kind(signature.name, tuple(Var(each.name) for each in signature.parameters))
