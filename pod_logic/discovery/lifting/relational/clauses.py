"""Rules as the search handles them: conjunctions of features over numbered variables."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pod_logic.language.definitions import Rule
from pod_logic.language.syntax import TRUE, Const, Expr, Op, Parameter, Var, substitute
from pod_logic.language.types import OBJECT, Objects, Type

# A variable's number, or a constant of the domain.
Term = int | Const


@dataclass(frozen=True, eq=False)
class Feature:
    """A condition with parameters."""

    parameters: tuple[Parameter, ...]
    condition: Expr
    is_static: bool
    # It is tabulated only where this holds, so a clause may use it only where this is implied.
    guard: Expr = TRUE


class Literal(NamedTuple):
    feature: Feature
    terms: tuple[Term, ...]
    positive: bool = True


class Clause(NamedTuple):
    """The order of the variables matters, since the first binding decides."""

    types: tuple[Type, ...]
    literals: tuple[Literal, ...]
    action: str
    args: tuple[Term, ...]

    def extended(self, literals: Iterable[Literal], types: Iterable[Type] = ()) -> "Clause":
        return self._replace(types=(*self.types, *types), literals=(*self.literals, *literals))

    def without(self, dropped: Literal) -> "Clause":
        return self.only([literal for literal in self.literals if literal != dropped])

    def only(self, kept: Sequence[Literal]) -> "Clause":
        """The clause with these literals, and without the variables that only others used."""
        used = sorted({term for terms in (self.args, *(each.terms for each in kept)) for term in variables(terms)})

        def renumber(terms: Sequence[Term]) -> tuple[Term, ...]:
            return tuple(used.index(term) if isinstance(term, int) else term for term in terms)

        literals = tuple(literal._replace(terms=renumber(literal.terms)) for literal in kept)
        return Clause(tuple(self.types[n] for n in used), literals, self.action, renumber(self.args))

    def subsumes(self, other: "Clause", is_within: Callable[[Type, Type], bool]) -> bool:
        """Whether logic alone shows that this clause allows every action that the other does."""

        def extend(images: dict[Term, Term], terms: Sequence[Term], onto: Sequence[Term]) -> dict[Term, Term] | None:
            images = dict(images)
            for a, b in zip(terms, onto):
                is_variable = isinstance(a, int) and isinstance(b, int) and is_within(other.types[b], self.types[a])
                if images.setdefault(a, b) != b or not (is_variable or (isinstance(a, Const) and a == b)):
                    return None
            return images

        def maps(literals: list[Literal], images: dict[Term, Term] | None) -> bool:
            if images is None or not literals:
                return images is not None
            # The literal with the fewest images goes first, so that a wrong choice shows early.
            options = {
                literal: [
                    more
                    for each in other.literals
                    if each.feature is literal.feature and each.positive == literal.positive
                    if (more := extend(images, literal.terms, each.terms)) is not None
                ]
                for literal in literals
            }
            first = min(literals, key=lambda literal: len(options[literal]))
            return any(maps([each for each in literals if each != first], more) for more in options[first])

        return self.action == other.action and maps(list(self.literals), extend({}, self.args, other.args))

    def core(self, is_within: Callable[[Type, Type], bool]) -> "Clause":
        """The clause without the literals that logic alone makes redundant."""
        kept = self.literals
        for literal in reversed(self.literals):
            others = tuple(each for each in kept if each != literal)
            if self._replace(literals=kept).subsumes(self._replace(literals=others), is_within):
                kept = others
        return self.only(kept)

    def rule(self, action_parameters: Sequence[Parameter]) -> Rule:
        names = self._names(action_parameters)

        def expression(term: Term) -> Expr:
            return Var(names[term]) if isinstance(term, int) else term

        parts = []
        for feature, terms, positive in self.literals:
            part = substitute(feature.condition, {p.name: expression(t) for p, t in zip(feature.parameters, terms)})
            parts.append(part if positive else Op("not", (part,)))
        condition = Op("and", tuple(parts)) if len(parts) > 1 else parts[0] if parts else TRUE
        parameters = tuple(map(Parameter, names, self.types))
        return Rule(parameters, condition, self.action, tuple(map(expression, self.args)))

    def _names(self, action_parameters: Sequence[Parameter]) -> list[str]:
        """Each variable takes its name from the action, or else from its type, or else from a predicate."""
        wanted = [*zip(self.args, (each.name for each in action_parameters))]
        for n, type in enumerate(self.types):
            if isinstance(type, Objects) and type != OBJECT:
                wanted.append((n, f"?{type.names[0]}"))
        wanted += [(t, p.name) for feature, terms, _ in self.literals for t, p in zip(terms, feature.parameters)]
        names: dict[int, str] = {}
        for term, stem in wanted:
            if isinstance(term, int) and term not in names:
                choices = (stem, *(f"{stem}{n}" for n in range(2, len(self.types) + 2)))
                names[term] = next(name for name in choices if name not in names.values())
        return [names[n] for n in range(len(self.types))]


def variables(terms: Iterable[Term]) -> list[int]:
    return [term for term in terms if isinstance(term, int)]
