"""Checked domains, problems and options."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pod_logic.language.source import NOWHERE, Span
from pod_logic.language.syntax import Apply, Call, Effect, Expr, Located, Parameter, walk
from pod_logic.language.types import Number, Place, Type, Value


@dataclass(frozen=True)
class Signature(Located):
    """A predicate (of type `bool`), a function, or an attribute (whose one parameter is its class)."""

    name: str
    parameters: tuple[Parameter, ...]
    type: Type


@dataclass(frozen=True)
class Derived(Signature):
    body: Expr


@dataclass(frozen=True)
class NamedEffect(Located):
    name: str
    parameters: tuple[Parameter, ...]
    body: Effect


@dataclass(frozen=True)
class ActionSchema(Located):
    name: str
    parameters: tuple[Parameter, ...]
    precondition: Expr
    effect: Effect


@dataclass(frozen=True)
class Piece(Located):
    """What a legend character or a `:scatter` puts down: a new object of a class, or a named object."""

    name: str
    is_class: bool
    values: tuple[tuple[str, Expr], ...]


@dataclass(frozen=True)
class Scatter(Located):
    count: int
    piece: Piece
    characters: str | None


@dataclass
class Settings:
    """What a domain may give as a default and a problem may override."""

    goal: Expr | None = None
    terminal: Expr | None = None
    start: Effect | None = None
    discount: Number | None = None
    goal_reward: Number | None = None
    metric: str | None = None
    legend: dict[str, Piece] = field(default_factory=dict)

    def over(self, defaults: "Settings") -> "Settings":
        given = {name: value for name, value in vars(self).items() if value is not None}
        return Settings(**{**vars(defaults), **given, "legend": defaults.legend | self.legend})


@dataclass
class Domain:
    name: str
    # Every type and class, with its direct parents.
    parents: dict[str, tuple[str, ...]] = field(default_factory=lambda: {"object": ()})
    # Each class, with the attributes that it declares itself.
    classes: dict[str, dict[str, Signature]] = field(default_factory=dict)
    constants: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Predicates and functions.
    symbols: dict[str, Signature] = field(default_factory=dict)
    derived: dict[str, Derived] = field(default_factory=dict)
    effects: dict[str, NamedEffect] = field(default_factory=dict)
    actions: dict[str, ActionSchema] = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    # Groups of mutually recursive derived predicates, each after those that it uses.
    strata: list[tuple[str, ...]] = field(default_factory=list, compare=False)
    # Objects that the domain names but leaves to its problems to declare, with the type that each use needs.
    borrowed: list[tuple[str, Type, Span]] = field(default_factory=list, compare=False, repr=False)
    # Functions declared `- int`, whose type is `number` in every other respect.
    whole_functions: set[str] = field(default_factory=set, compare=False, repr=False)
    # Where each type, class and constant is declared.
    type_spans: dict[str, Span] = field(default_factory=dict, compare=False, repr=False)
    object_spans: dict[str, Span] = field(default_factory=dict, compare=False, repr=False)
    span: Span = field(default=NOWHERE, compare=False, repr=False)

    @cached_property
    def _lineages(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        return {}

    def lineage(self, *types: str) -> tuple[str, ...]:
        """The types and all their ancestors, nearest first."""
        if types not in self._lineages:
            found, seen = list(types), set(types)
            for name in found:
                found.extend(parent for parent in self.parents.get(name, ()) if parent not in seen)
                seen.update(self.parents.get(name, ()))
            self._lineages[types] = (*(name for name in found if name != "object"), "object")
        return self._lineages[types]

    def attributes(self, *types: str) -> dict[str, Signature]:
        """The attributes of an object of these types, inherited ones first."""
        owners = reversed(self.lineage(*types))
        return {name: attribute for owner in owners for name, attribute in self.classes.get(owner, {}).items()}

    def signatures(self, name: str) -> list[Signature]:
        """The predicate or function of this name, or else each attribute that has it."""
        if name in self.symbols:
            return [self.symbols[name]]
        return [attributes[name] for attributes in self.classes.values() if name in attributes]

    def is_recursive(self, name: str) -> bool:
        return any(name in stratum for stratum in self.strata)

    def reach(self, *roots: Expr | Effect | None) -> Iterator[Expr | Effect]:
        """Every node under the roots and in the definitions that they use, each definition once."""
        pending, seen = list(roots), set()
        while pending:
            for node in walk(pending.pop()):
                yield node
                if isinstance(node, (Call, Apply)) and node.name not in seen:
                    seen.add(node.name)
                    pending.append((self.derived if isinstance(node, Call) else self.effects)[node.name].body)


@dataclass
class Problem:
    name: str
    domain: Domain = field(repr=False)
    # Each object of `:objects`, with its declared types. The map's objects are not among them.
    objects: dict[str, tuple[str, ...]] = field(default_factory=dict)
    init: dict[Place, Value] = field(default_factory=dict)
    rows: tuple[str, ...] = ()
    settings: Settings = field(default_factory=Settings)
    # What makes it a family: parameters (already substituted), scatters, and initial values that hold `uniform`.
    parameters: dict[str, Number] = field(default_factory=dict)
    scatters: list[Scatter] = field(default_factory=list)
    drawn: dict[Place, Expr] = field(default_factory=dict)
    parameter_spans: dict[str, Span] = field(default_factory=dict, compare=False, repr=False, kw_only=True)
    object_spans: dict[str, Span] = field(default_factory=dict, compare=False, repr=False)
    span: Span = field(default=NOWHERE, compare=False, repr=False)

    @property
    def in_force(self) -> Settings:
        return self.settings.over(self.domain.settings)


@dataclass(frozen=True)
class Rule(Located):
    parameters: tuple[Parameter, ...]
    condition: Expr
    action: str
    args: tuple[Expr, ...]


@dataclass
class OptionsText:
    """A `(define (options ...))`: named lists of rules, and derived terms of their own."""

    name: str
    domain_name: str
    options: dict[str, tuple[Rule, ...]] = field(default_factory=dict)
    derived: dict[str, Derived] = field(default_factory=dict)
    # The domain that it was checked against, if it was read from a text.
    domain: Domain | None = field(default=None, compare=False, repr=False, kw_only=True)
    span: Span = field(default=NOWHERE, compare=False, repr=False)
