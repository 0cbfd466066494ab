"""The terms that rules may test, all drawn from what the domain declares."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, combinations_with_replacement, islice, product
from typing import NamedTuple

from pod_logic.discovery.lifting.attributes.agenda import focus
from pod_logic.discovery.lifting.attributes.cast import Cast, Subject, has_value, values_of
from pod_logic.discovery.lifting.attributes.surroundings import surroundings
from pod_logic.discovery.lifting.attributes.terms import COUNT, OWN, PLACE, RELATIVE, Term, terms_of
from pod_logic.discovery.lifting.building import all_of, op, over, read, shifted, variable
from pod_logic.language.definitions import Signature
from pod_logic.language.printer import node_text
from pod_logic.language.syntax import (
    TOTALS,
    TRUE,
    Apply,
    Call,
    Choose,
    Const,
    Effect,
    Expr,
    ForEach,
    Op,
    Parameter,
    Quantified,
    Read,
    Update,
    Var,
    When,
    children,
    conjuncts,
    free_variables,
    substitute,
)
from pod_logic.language.types import BOOL, INT, Enum, Int, Objects, SetOf, Type, is_numeric

_MOST_APPLICATIONS = 48
# A condition of the domain's that is longer than this is given a name.
_LONGEST_INLINE = 40


class Head(NamedTuple):
    """The action of a rule."""

    action: str
    args: tuple[Expr, ...]


def vocabulary(cast: Cast, variables: Sequence[Parameter], heads: Sequence[Head], unseen: str | None) -> list[Term]:
    """The terms about the cast and some variables. Of the class `unseen` only a variable is visible, not the others."""
    own = [Subject(Var(each.name), each.type) for each in variables if not isinstance(each.type, SetOf)]
    subjects = [*cast.subjects, *own]

    def is_visible(term: Term) -> bool:
        ranging = (node for node in cast.domain.reach(term.expr) if isinstance(node, Quantified))
        types = {name for node in ranging for each in node.parameters for name in getattr(each.type, "names", ())}
        return unseen is None or types.isdisjoint(cast.domain.lineage(unseen))

    general = [
        *(term for subject in subjects for term in _attributes(cast, subject, subjects)),
        *(term for pair in combinations_with_replacement(subjects, 2) for term in _comparisons(cast, *pair)),
        *_declared(cast, subjects),
        *_goal_parts(cast),
        *_crowds(cast, own),
        *surroundings(cast, own),
    ]
    general += [term for head in heads for term in _tested(cast, head, variables)]
    terms: dict[Expr, Term] = {}
    for term in filter(is_visible, general):
        terms.setdefault(term.expr, term)
    return list(terms.values())


def _fits(cast: Cast, type: Type, wanted: Type) -> bool:
    if isinstance(type, Objects) and isinstance(wanted, Objects):
        return all(not set(wanted.names).isdisjoint(cast.domain.lineage(name)) for name in type.names)
    return type == wanted or (isinstance(type, Int) and wanted == INT)


def _attributes(cast: Cast, subject: Subject, subjects: Sequence[Subject]) -> Iterator[Term]:
    if not isinstance(subject.type, Objects):
        yield from terms_of(subject.term, subject.type, OWN)
    coordinates = [cast.attributes(subject.type)[axis] for axis in cast.axes(subject.type)]
    for name, type in cast.attributes(subject.type).items():
        term = read(name, subject.term)
        yield from terms_of(term, type, PLACE if type in coordinates else OWN)
        if isinstance(type, Objects):
            yield from _reference(cast, term, type, subjects)
        if cast.is_asked(name):
            values = [*map(Const, values_of(type)), *(each.term for each in subjects if _fits(cast, each.type, type))]
            yield from (Term(op("goal", op("=", term, value)), OWN) for value in values)
            if isinstance(type, Int):
                yield from _goal_number(cast, subject, name, type, subjects)


def _reference(cast: Cast, term: Expr, type: Objects, subjects: Sequence[Subject]) -> Iterator[Term]:
    is_none = op("=", term, Const(None))
    yield Term(is_none, OWN)
    yield from (Term(op("=", term, each.term), OWN) for each in subjects if _fits(cast, each.type, type))
    for name, inner in cast.attributes(type).items():
        for each in terms_of(read(name, term), inner, COUNT if is_numeric(inner) else RELATIVE):
            yield each._replace(expr=op("if", is_none, -1 if each.scale else False, each.expr))


def _goal_number(cast: Cast, subject: Subject, name: str, type: Int, subjects: Sequence[Subject]) -> Iterator[Term]:
    """How far each object is from the value that the goal asks of an attribute."""
    if (type.high or 0) - (type.low or 0) <= 256:
        (owner, it), (number, value) = variable("?it", subject.type), variable("?value", type)
        body = over("sum", number, op("if", op("goal", op("=", read(name, it), value)), value, 0))
        wanted = Call(cast.glossary.define(f"goal-{name}", [owner], body, INT), (subject.term,))
        for other in (each for each in subjects if name in cast.attributes(each.type)):
            yield Term(op("-", read(name, other.term), wanted), OWN, 1, is_difference=True)


def _comparisons(cast: Cast, first: Subject, second: Subject) -> Iterator[Term]:
    """Between the values of two subjects, or of one."""

    def values(subject: Subject) -> Iterable[tuple[str, Subject]]:
        found = {name: Subject(read(name, subject.term), type) for name, type in cast.attributes(subject.type).items()}
        return found.items() if isinstance(subject.type, Objects) else [("", subject)]

    if first != second and isinstance(first.type, Objects) and first.type == second.type:
        yield Term(op("=", first.term, second.term), OWN)
    axes = {*cast.axes(first.type), *cast.axes(second.type)}
    pairs = combinations(values(first), 2) if first == second else product(values(first), values(second))
    for (name, a), (other, b) in pairs:
        if isinstance(a.type, Int) and isinstance(b.type, Int):
            # A coordinate is comparable only with itself, and with a number of its own range that is none.
            coordinates = len(axes & {name, other})
            if name == other or "" in (name, other) or coordinates == 0 or (coordinates == 1 and a.type == b.type):
                yield Term(op("-", a.term, b.term), OWN if name == other else RELATIVE, 1, is_difference=True)
        elif is_numeric(a.type) and name == other:
            yield from (Term(op(order, a.term, b.term), OWN) for order in "<>")
        elif isinstance(a.type, Enum | Objects) and a.type == b.type:
            yield Term(op("=", a.term, b.term), OWN)


def _declared(cast: Cast, subjects: Sequence[Subject]) -> Iterator[Term]:
    """The domain's predicates, functions and derived terms, applied to the subjects and to what they refer to."""
    domain = cast.tasks[0].domain
    referred = [
        Subject(read(name, each.term), type)
        for each in subjects
        for name, type in cast.attributes(each.type).items()
        if isinstance(type, Objects)
    ]

    def arguments(parameter: Parameter) -> list[Expr]:
        if parameter.type == INT and cast.agent and parameter.name[1:] in cast.axes(cast.agent.type):
            return [shifted(read(parameter.name[1:], cast.agent.term), by) for by in (0, -1, 1)]
        fitting = [each.term for each in (*subjects, *referred) if _fits(cast, each.type, parameter.type)]
        return [*fitting, *map(Const, values_of(parameter.type))]

    signatures: list[Signature] = [*domain.symbols.values(), *domain.derived.values()]
    for signature in (each for each in signatures if each.name not in TOTALS):
        for args in islice(product(*map(arguments, signature.parameters)), _MOST_APPLICATIONS):
            term = (Call if signature.name in domain.derived else Read)(signature.name, args)
            yield from terms_of(term, signature.type, OWN if signature.type == BOOL else COUNT)
            if signature.type == BOOL and cast.is_asked(signature.name):
                yield Term(op("goal", term), OWN)


def _goal_parts(cast: Cast) -> Iterator[Term]:
    goals = [conjuncts(task.world.settings.goal) for task in cast.tasks if task.world.settings.goal]
    shared = [part for part in goals[0] if all(part in goal for goal in goals)] if goals else []
    return (Term(part, RELATIVE) for part in shared[:_MOST_APPLICATIONS] if cast.is_portable(part))


def _crowds(cast: Cast, own: Sequence[Subject]) -> Iterator[Term]:
    """Whether some object of a class is in a given condition, and how a variable ranks among its class."""
    define = cast.glossary.define
    for name in cast.crowds:
        (parameter, it), type = cast.variable(name), Objects((name,))
        members = [each.term for each in own if each.type == type]
        if name in cast.pending:
            yield Term(over("exists", parameter, cast.is_pending(name, it)), RELATIVE)
            yield from (Term(cast.is_pending(name, member), OWN) for member in members)
        for attribute, held in cast.attributes(type).items():
            for value in values_of(held) if attribute in cast.changing(name) else ():
                yield Term(over("exists", parameter, has_value(read(attribute, it), value)), RELATIVE)
            if members and is_numeric(held):
                for word, order in (("lowest", "<"), ("highest", ">")):
                    rival, other = variable("?other", name)
                    beats = all_of(
                        [cast.is_pending(name, other), op(order, read(attribute, other), read(attribute, it))]
                    )
                    extreme = define(f"{word}-{attribute}", [parameter], op("not", over("exists", rival, beats)))
                    yield from (Term(Call(extreme, (member,)), RELATIVE) for member in members)
        if members and cast.agent and cast.axes(type, cast.agent.type):
            yield from (Term(Call(focus(cast, name, nearest=True).name, (member,)), RELATIVE) for member in members)


def effect_test(cast: Cast, head: Head, variables: Sequence[Parameter]) -> Expr:
    """The first condition on which an action's effects depend, or `true`."""
    known = frozenset(each.name for each in (*variables, *cast.singles))
    condition = next(_conditions(cast, head), TRUE)
    is_usable = free_variables(condition) <= known and cast.is_portable(condition)
    return _named(cast, head, "can-{}", condition, variables) if is_usable else TRUE


def _tested(cast: Cast, head: Head, variables: Sequence[Parameter]) -> Iterator[Term]:
    """The conditions on which an action's effects depend, and their parts."""
    known = frozenset(each.name for each in (*variables, *cast.singles))
    for condition in islice(_conditions(cast, head), _MOST_APPLICATIONS):
        for part in (condition, *conjuncts(condition.body if isinstance(condition, Quantified) else condition)):
            if free_variables(part) <= known and cast.is_portable(part):
                yield Term(_named(cast, head, "{}-test", part, variables), RELATIVE)


def _named(cast: Cast, head: Head, pattern: str, condition: Expr, variables: Sequence[Parameter]) -> Expr:
    if len(node_text(condition)) <= _LONGEST_INLINE or isinstance(condition, Call):
        return condition
    words = [head.action, *(node_text(arg) for arg in head.args if isinstance(arg, Const))]
    parameters = [each for each in (*variables, *cast.singles) if each.name in free_variables(condition)]
    return cast.glossary.call(pattern.format("-".join(words)), parameters, condition)


def _conditions(cast: Cast, head: Head) -> Iterator[Expr]:
    schema = cast.domain.actions[head.action]
    given = {each.name: arg for each, arg in zip(schema.parameters, head.args)}
    return map(_folded, _guards(cast, schema.effect, given))


def _guards(cast: Cast, effect: Effect, given: dict[str, Expr]) -> Iterator[Expr]:
    match effect:
        case Apply(name, args):
            named = cast.domain.effects[name]
            passed = {each.name: substitute(arg, given) for each, arg in zip(named.parameters, args)}
            yield from _guards(cast, named.body, passed)
        case Choose(parameters, condition) | ForEach(parameters, When(condition)):
            yield substitute(Quantified("exists", parameters, condition), given)
        case ForEach() | Update():
            pass
        case _:
            if isinstance(effect, When):
                yield substitute(effect.condition, given)
            for child in children(effect):
                if isinstance(child, Effect):
                    yield from _guards(cast, child, given)


def _folded(expr: Expr) -> Expr:
    """Without the arithmetic on constants that substitution leaves."""
    match expr:
        case Const() | Var():
            return expr
        case Quantified():
            return Quantified(expr.name, expr.parameters, _folded(expr.body))
    match folded := type(expr)(expr.name, tuple(map(_folded, expr.args))):
        case Op("*", (Const(int(a)), Const(int(b)))):
            return Const(a * b)
        case Op("+" | "-" as sign, (term, Const(int(amount)))):
            return shifted(term, amount if sign == "+" else -amount)
    return folded
