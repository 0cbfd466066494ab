"""Makes a clause more specific with what is true of its objects in a state where it should apply."""

from collections.abc import Iterator
from itertools import product

from pod_logic.discovery.lifting.relational.clauses import Clause, Feature, Literal, Term
from pod_logic.discovery.lifting.relational.facts import FactTable
from pod_logic.discovery.lifting.relational.vocabulary import Vocabulary
from pod_logic.language.syntax import TRUE, Const
from pod_logic.language.types import Type, Value
from pod_logic.model.state import Action, Args

_MOST_NEW_VARIABLES = 2


def bare(vocabulary: Vocabulary, action: Action) -> Clause:
    """The clause that takes an action of this name wherever one is available."""
    types = tuple(each.type for each in vocabulary.domain.actions[action.name].parameters)
    return Clause(types, tuple(vocabulary.precondition(action.name)), action.name, tuple(range(len(types))))


def refinements(
    vocabulary: Vocabulary, facts: FactTable, state: int, clause: Clause, binding: Args
) -> dict[Clause, Args]:
    """Each clause with one more literal, or one more goal literal and whether it is met, and its binding."""
    found: dict[Clause, Args] = {}
    asked = {feature: vocabulary.predicates[name] for (name, _), feature in vocabulary.goals.items()}

    def known(type: Type) -> list[tuple[Term, Value]]:
        return [(n, binding[n]) for n, own in enumerate(clause.types) if vocabulary.is_within(own, type)]

    for feature in (each for each in vocabulary.features if each.guard == TRUE):
        choices = [known(each.type) for each in feature.parameters]
        for chosen in product(*choices):
            terms, args = tuple(term for term, _ in chosen), tuple(value for _, value in chosen)
            literal = Literal(feature, terms, facts.holds(feature, args, state))
            if len(set(terms)) == len(terms) and literal not in clause.literals:
                found.setdefault(clause.extended([literal]), binding)
        for args in facts.true_in(feature, state) if feature is not vocabulary.equality else ():
            for terms, types, values in _liftings(vocabulary, feature, args, choices, len(binding)):
                literal = Literal(feature, terms)
                if literal in clause.literals or (len(types) == len(terms) > 1 and feature not in asked):
                    continue
                found.setdefault(clause.extended([literal], types), (*binding, *values))
                if feature in asked:
                    status = Literal(asked[feature], terms, facts.holds(asked[feature], args, state))
                    if status not in clause.literals:
                        found.setdefault(clause.extended([literal, status], types), (*binding, *values))
    return found


def _liftings(
    vocabulary: Vocabulary, feature: Feature, args: Args, known: list[list[tuple[Term, Value]]], first_new: int
) -> Iterator[tuple[tuple[Term, ...], list[Type], list[Value]]]:
    """Each way to write a fact with the clause's variables, constants and new variables, and what the new ones are."""
    options: list[list[Term | None]] = []
    for arg, choices in zip(args, known):
        options.append([*(term for term, value in choices if value == arg), None])
        if arg in vocabulary.domain.constants:
            options[-1].append(Const(arg))
    for chosen in product(*options):
        new = [column for column, term in enumerate(chosen) if term is None]
        if len(new) <= _MOST_NEW_VARIABLES:
            terms = tuple(first_new + new.index(n) if term is None else term for n, term in enumerate(chosen))
            yield terms, [feature.parameters[n].type for n in new], [args[n] for n in new]
