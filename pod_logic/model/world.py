"""The fixed part of a task: its objects, what can change about them, and what cannot."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

from pod_logic.language.definitions import Problem
from pod_logic.language.maps import placements
from pod_logic.language.syntax import (
    TOTALS,
    Apply,
    Call,
    Choose,
    Const,
    Effect,
    Expr,
    ForEach,
    Read,
    Update,
    Var,
    children,
    walk,
)
from pod_logic.language.types import BOOL, Enum, Int, Objects, Place, SetOf, Type, Value, default_value, in_range
from pod_logic.limits import Limits
from pod_logic.model.state import State, tables_of


class World:
    def __init__(self, problem: Problem, limits: Limits) -> None:
        self.problem = problem
        self.domain = domain = problem.domain
        self.settings = problem.in_force
        self.limits = limits
        drawn = list(placements(problem.rows, self.settings.legend))
        # Each object with its declared types: constants, then `:objects`, then the map in reading order.
        self.objects = domain.constants | problem.objects
        self.objects |= {name: (piece.name,) for name, piece, _, _ in drawn if piece.is_class}
        self._members: dict[Type, Sequence[Value]] = {}
        self._ranks: dict[Type, dict[Value, int]] = {}
        self._attributes = {types: domain.attributes(*types) for types in set(self.objects.values())}
        # For each symbol that an effect sets, the objects whose attribute it may be. None: any arguments.
        self.written: dict[str, set[Value] | None] = {}
        self._find_writes()

        values: dict[Place, Value] = dict(self._defaults())
        for name, piece, x, y in drawn:
            given = {attribute: expr.value for attribute, expr in piece.values if isinstance(expr, Const)}
            values.update(((attribute, (name,)), value) for attribute, value in {**given, "x": x, "y": y}.items())
        values.update(problem.init)
        symbols = [*domain.symbols, *(name for attributes in domain.classes.values() for name in attributes)]
        self.static = tables_of(symbols, (item for item in values.items() if not self.can_change(item[0])))
        changing = (item for item in values.items() if self.can_change(item[0]))
        # The state that `:init` and the map describe, before `:start`.
        self.initial = State(tables_of(sorted(self.written), changing))

    def _defaults(self) -> Iterator[tuple[Place, Value]]:
        for name, types in self.objects.items():
            for attribute in self._attributes[types].values():
                if isinstance(attribute.type, Enum):
                    yield (attribute.name, (name,)), default_value(attribute.type)

    def attributes(self, name: str) -> Sequence[str]:
        return list(self._attributes[self.objects[name]])

    def type_of(self, place: Place) -> Type:
        symbol, args = place
        signature = self.domain.symbols.get(symbol) or self._attributes[self.objects[str(args[0])]][symbol]
        return signature.type

    def is_member(self, value: Value, type: Type) -> bool:
        if isinstance(type, SetOf):
            return isinstance(value, frozenset) and all(self.is_member(each, type.members) for each in value)
        return in_range(value, type) if isinstance(type, Int) else value in self.ranks(type)

    def is_place(self, place: Place) -> bool:
        symbol, args = place
        return any(
            len(args) == len(signature.parameters)
            and all(self.is_member(arg, each.type) for arg, each in zip(args, signature.parameters))
            for signature in self.domain.signatures(symbol)
        )

    def can_change(self, place: Place) -> bool:
        owners = self.written.get(place[0], ())
        return owners is None or (bool(owners) and place[1][0] in owners)

    def members(self, type: Type) -> Sequence[Value]:
        """The values of a finite type, in declared order. Sets come smallest first."""
        if type not in self._members:
            self._members[type] = self._list_members(type)
        return self._members[type]

    def _list_members(self, type: Type) -> Sequence[Value]:
        if isinstance(type, Objects):
            fits = {types: not set(type.names).isdisjoint(self.domain.lineage(*types)) for types in self._attributes}
            return [name for name, types in self.objects.items() if fits[types]]
        if isinstance(type, Int) and type.low is not None and type.high is not None:
            return range(type.low, type.high + 1)
        if isinstance(type, SetOf):
            names = [str(name) for name in self.members(type.members)]
            if 2 ** len(names) > self.limits.bindings:
                raise self.limits.exceeded("bindings", f"{type} over {len(names)} objects has 2^{len(names)} values")
            return [frozenset(chosen) for size in range(len(names) + 1) for chosen in combinations(names, size)]
        return type.values if isinstance(type, Enum) else (False, True) if type == BOOL else ()

    def size(self, type: Type) -> int:
        """How many values a finite type has, without listing them."""
        return 2 ** self.size(type.members) if isinstance(type, SetOf) else len(self.members(type))

    def ranks(self, type: Type) -> dict[Value, int]:
        """The position of each member of a type."""
        if type not in self._ranks:
            members = self.members(type)
            if len(members) > self.limits.bindings:
                raise self.limits.exceeded("bindings", f"a variable ranges over the {len(members):,} values of {type}")
            self._ranks[type] = {value: rank for rank, value in enumerate(members)}
        return self._ranks[type]

    def _find_writes(self) -> None:
        seen: set[object] = set()
        everything = frozenset(self.objects)

        def of_type(type: Type) -> frozenset[Value]:
            return frozenset(self.members(type)) if isinstance(type, Objects) else frozenset()

        def candidates(expr: Expr, variables: dict[str, frozenset[Value]]) -> frozenset[Value]:
            if isinstance(expr, (Const, Var)):
                return frozenset([expr.value]) if isinstance(expr, Const) else variables[expr.name]
            if isinstance(expr, Read):
                return frozenset().union(*(of_type(each.type) for each in self.domain.signatures(expr.name)))
            if isinstance(expr, Call):
                return of_type(self.domain.derived[expr.name].type)
            branches = children(expr)[1:] if expr.name == "if" else ()
            return frozenset().union(*(candidates(each, variables) for each in branches))  # type: ignore[arg-type]

        def visit(effect: Effect, variables: dict[str, frozenset[Value]]) -> None:
            if isinstance(effect, Update):
                symbol = effect.place.name
                if symbol in self.domain.symbols and symbol not in TOTALS:
                    self.written[symbol] = None
                elif symbol not in TOTALS:
                    owners = candidates(effect.place.args[0], variables) & everything
                    self.written[symbol] = {*(self.written.get(symbol) or ()), *owners}
            elif isinstance(effect, Apply):
                named = self.domain.effects[effect.name]
                passed = tuple(candidates(arg, variables) & everything for arg in effect.args)
                if (effect.name, passed) not in seen:
                    seen.add((effect.name, passed))
                    visit(named.body, {parameter.name: each for parameter, each in zip(named.parameters, passed)})
            else:
                if isinstance(effect, (ForEach, Choose)):
                    variables = variables | {each.name: of_type(each.type) for each in effect.parameters}
                for child in children(effect):
                    if isinstance(child, Effect):
                        visit(child, variables)

        for action in self.domain.actions.values():
            visit(action.effect, {each.name: of_type(each.type) for each in action.parameters})
        if self.settings.start:
            visit(self.settings.start, {})

    @cached_property
    def scenery(self) -> frozenset[str]:
        """Objects that nothing changes, no action takes as a parameter, and no reference or relation mentions."""
        involved: set[object] = set().union(*(owners for owners in self.written.values() if owners))
        types = [parameter.type for action in self.domain.actions.values() for parameter in action.parameters]
        for symbol in self.written:
            for signature in self.domain.signatures(symbol):
                types.append(signature.type)
                if symbol in self.domain.symbols:
                    types += [parameter.type for parameter in signature.parameters]
        for type in set(types):
            objects = type.members if isinstance(type, SetOf) else type
            involved.update(self.members(objects) if isinstance(objects, Objects) else ())
        for symbol, table in self.static.items():
            for args, value in table.rows.items():
                refers = isinstance(self.type_of((symbol, args)), Objects)
                if refers or symbol in self.domain.symbols:
                    involved.update((*args, value) if refers else args)
        return frozenset(self.objects.keys() - involved)

    @cached_property
    def interchangeable(self) -> list[list[str]]:
        """Groups of objects whose changing attributes can be swapped without changing the state."""
        domain, settings = self.domain, self.settings
        roots: list[Expr | Effect | None] = [settings.goal, settings.terminal, settings.start]
        roots += [part for action in domain.actions.values() for part in (action.precondition, action.effect)]
        roots += [each.body for each in domain.derived.values()] + [each.body for each in domain.effects.values()]
        distinct: set[object] = {node.value for node in walk(*roots) if isinstance(node, Const)}
        distinct.update(domain.constants)
        attributes = [attribute for each in domain.classes.values() for attribute in each.values()]
        linked = [each.type for each in (*attributes, *domain.symbols.values())]
        linked += [parameter.type for each in domain.symbols.values() for parameter in each.parameters]
        linked += [each.parameters[0].type for each in attributes if isinstance(each.type, Objects)]
        distinct.update(name for type in linked if isinstance(type, Objects) for name in self.members(type))

        groups = defaultdict(list)
        for name, types in self.objects.items():
            if name not in distinct and types[0] in domain.classes and (changing := self.changing_attributes(name)):
                fixed = tuple(self.static[attribute].rows.get((name,)) for attribute in self.attributes(name))
                groups[types, tuple(changing), fixed].append(name)
        return [group for group in groups.values() if len(group) > 1]

    def changing_attributes(self, name: str) -> list[str]:
        return [attribute for attribute in self.attributes(name) if self.can_change((attribute, (name,)))]

    def by_attributes(self, group: list[str], state: State) -> list[str]:
        """Interchangeable objects, sorted by their attributes in a state."""
        tables = [state.tables[attribute].rows for attribute in self.changing_attributes(group[0])]
        return sorted(group, key=lambda name: [rows.get((name,), False) for rows in tables])
