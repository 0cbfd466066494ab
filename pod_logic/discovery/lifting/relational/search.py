"""Searches for a short list of clauses that reaches the goal from every solvable state of the sources."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf, sqrt
from random import Random
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.relational.chains import Chains
from pod_logic.discovery.lifting.relational.clauses import Clause
from pod_logic.discovery.lifting.relational.examples import Example, Trial
from pod_logic.discovery.lifting.relational.refinement import bare, refinements
from pod_logic.discovery.lifting.relational.vocabulary import Vocabulary
from pod_logic.language.types import OBJECT
from pod_logic.model.state import Args

Clauses = tuple[Clause, ...]

# The loss is mostly the share of states from which the clauses fail. These weigh the rest against it.
_RARE_FAILURE = 0.3
_FAILED_START = 0.1
_WASTE = 0.1
_CLAUSE = 0.0004
_LITERAL = 0.0001
_DETOUR = 0.01
# A smaller gain is not worth a change, since each change may fit the sources by chance.
_LEAST_GAIN = 0.00005

_MOST_CLAUSES = 200
_ORDERLY_MISSES = 6
_REGRESSION_PATIENCE = 40
_REPAIR_PATIENCE = 16
_REFINEMENT_DEPTH = 3
_BEAM = 2


class Scored(NamedTuple):
    loss: float
    failure: float
    clauses: Clauses


class _Case(NamedTuple):
    example: Example
    state: int
    # The clause that decides there, or the length of the list.
    position: int


class Search:
    def __init__(self, vocabulary: Vocabulary, examples: Sequence[Example], chains: Chains, rng: Random) -> None:
        self._vocabulary = vocabulary
        self.examples = examples
        self._chains = chains
        self._random = rng
        self._scores: dict[Clauses, Scored] = {}
        self._limit = inf

    def allow(self, work: float) -> None:
        """Set how much more work may be done before every method returns the best that it has."""
        self._limit = self._work() + work

    def _work(self) -> int:
        return sum(example.facts.work for example in self.examples)

    def _has_time(self) -> bool:
        return self._work() < self._limit

    def score(self, clauses: Clauses) -> Scored:
        if clauses not in self._scores:
            failure = rest = 0.0
            for example in self.examples:
                trial = example.trial(clauses) if len(clauses) <= _MOST_CLAUSES else None
                if trial is None:
                    failure = inf
                    break
                if share := float(trial.failures.mean()):
                    failure += share + _RARE_FAILURE * sqrt(share)
                    failure += _FAILED_START * float(trial.failures[example.starts].sum()) / max(len(example.starts), 1)
                    rest -= example.advice(trial)
                rest += _WASTE * float(trial.waste.mean())
            size = sum(_CLAUSE + _LITERAL * len(clause.literals) for clause in clauses)
            loss = (failure + rest) / len(self.examples) + size + _DETOUR * self._chains.detours(clauses)
            self._scores[clauses] = Scored(loss, failure, clauses)
        return self._scores[clauses]

    def _best(self, current: Scored, candidates: Iterable[Clauses], is_strict: bool = False) -> Scored:
        """If `is_strict`, no gain in length or size makes up for more failures."""
        best = current
        for candidate in candidates:
            if not self._has_time():
                break
            scored = self.score(candidate)
            if scored.loss < best.loss - _LEAST_GAIN and not (is_strict and scored.failure > current.failure):
                best = scored
        return best

    def _trials(self, clauses: Clauses) -> Iterator[tuple[Example, Trial]]:
        return ((example, trial) for example in self.examples if (trial := example.trial(clauses)))

    def _failing(self, clauses: Clauses, misses: int) -> _Case:
        """A state from which the clauses fail: at first the nearest to a goal, and further off after each miss.

        Every other time it is where they go wrong, since the way to a failure may lead away from the goal.
        """
        failing = [(each, trial) for each, trial in self._trials(clauses) if trial.failures.any()]
        example, trial = self._random.choice(failing) if misses else failing[0]
        indexes = np.flatnonzero(trial.failures)
        index = int(indexes[int(len(indexes) * self._random.random() ** 3 * min(misses / 4, 1))])
        if misses % 2:
            index = self._random.choice(example.last_failures(trial, index))
        return _Case(example, int(example.states[index]), min(int(trial.positions[index]), len(clauses)))

    def regress(self, current: Scored) -> Scored:
        """Add regressed clauses while there are failures. Those with fewer steps remaining go first."""
        best, misses = current, 0
        while best.failure and misses < _REGRESSION_PATIENCE and self._has_time():
            example, state, _ = self._failing(current.clauses, misses)
            chain, clauses = self._chains.regress(example, state), current.clauses
            for clause in chain:
                if clause not in clauses:
                    clauses = _placed(clauses, clause, self._chains.position(clause, clauses))
            scored = self.score(clauses)
            # The order by remaining steps is the safe one, so others are tried only when it gets no further.
            if misses >= _ORDERLY_MISSES and scored.failure >= current.failure:
                first = self._applying(chain, example, state)
                moved = (_placed(clauses, each, n) for each in first for n in range(len(clauses)))
                scored = self._best(scored, moved, is_strict=True)
            # A clause may help only once others have joined it, so it stays unless it does harm.
            current = scored if scored.failure <= current.failure else current
            best, misses = (current, 0) if current.failure < best.failure else (best, misses + 1)
        return self._prune(best, is_strict=True)

    def _applying(self, chain: list[Clause], example: Example, state: int) -> list[Clause]:
        """The clause of a chain that would decide in a state, if there is one."""
        return [each for each in chain if example.facts.binding(each, state) is not None][:1]

    def repair(self, current: Scored) -> Scored:
        """Add, narrow and widen clauses while that lowers the loss."""
        misses = 0
        while current.failure and misses < _REPAIR_PATIENCE and self._has_time():
            case = self._failing(current.clauses, misses)
            best = min((current, *self._repairs(current, case)), key=lambda scored: scored.loss)
            misses += 1
            if best.loss < current.loss - _LEAST_GAIN:
                current, misses = self._prune(self._widen(best)), 0
            elif misses == 1:
                current = self.reorder(current)
        return current

    def _repairs(self, current: Scored, case: _Case) -> Iterator[Scored]:
        clauses, (example, state, position) = current.clauses, case
        before, after = clauses[:position], clauses[position:]
        action = self._random.choice(example.optimal_actions(state))
        yield self._refine(before, bare(self._vocabulary, action), after, case, action.args)
        for clause in self._applying(self._chains.regress(example, state), example, state):
            yield self._best(current, (_placed(clauses, clause, n) for n in range(position + 1)))
        if after and (good := self._rightly_decided(clauses, position)):
            if (binding := good.example.facts.binding(after[0], good.state)) is not None:
                yield self._refine(before, after[0], after[1:], good, binding)

    def _rightly_decided(self, clauses: Clauses, position: int) -> _Case | None:
        example, trial = self._random.choice(list(self._trials(clauses)))
        states = example.states[(trial.positions == position) & example.is_optimal(trial.choices)]
        return _Case(example, int(states[self._random.randrange(len(states))]), position) if len(states) else None

    def _refine(self, before: Clauses, clause: Clause, after: Clauses, case: _Case, binding: Args) -> Scored:
        """A beam search over the literals to add to one clause, which keeps applying in the state of `case`."""
        best, beam = self.score((*before, clause, *after)), {clause: binding}
        for depth in range(_REFINEMENT_DEPTH):
            bindings: dict[Clause, Args] = {}
            for parent, own in beam.items():
                bindings |= refinements(self._vocabulary, case.example.facts, case.state, parent, own)
            scored = [self.score((*before, each, *after)) for each in self._distinct(bindings, beam)]
            scored.sort(key=lambda each: each.loss)
            if scored and scored[0].loss < best.loss:
                best = scored[0]
            elif depth:
                break
            beam = {(kept := each.clauses[len(before)]): bindings[kept] for each in scored[:_BEAM]}
        return best

    def _behaviour(self, clause: Clause) -> tuple[bytes | None, ...]:
        found = (example.choices(clause) for example in self.examples)
        return tuple(None if choices is None else choices.tobytes() for choices in found)

    def _distinct(self, clauses: Iterable[Clause], parents: Iterable[Clause]) -> Iterator[Clause]:
        """The simplest of each group of clauses that choose alike."""
        seen = set(map(self._behaviour, parents))
        for clause in sorted(clauses, key=lambda each: (len(each.literals), len(each.types))):
            if self._has_time() and (behaviour := self._behaviour(clause)) not in seen:
                seen.add(behaviour)
                yield clause

    def _widen(self, current: Scored) -> Scored:
        """Drop the literals without which the clauses fail less."""
        for position in range(len(current.clauses) if current.failure else 0):
            before, (clause, *after) = current.clauses[:position], current.clauses[position:]
            wider = self._distinct(map(clause.without, clause.literals), [clause])
            best = self._best(current, ((*before, each, *after) for each in wider))
            current = best if best.failure < current.failure else current
        return current

    def _prune(self, current: Scored, is_strict: bool = False) -> Scored:
        previous = None
        while current is not previous:
            previous = current
            for clause in sorted(previous.clauses, key=lambda each: len(each.literals))[::-1]:
                others = tuple(each for each in current.clauses if each != clause)
                if self._has_time() and not (is_strict and self._chains.is_relied_on(clause, others)):
                    current = self._best(current, [others], is_strict)
        return current

    def reorder(self, current: Scored) -> Scored:
        """Move clauses while that shortens plans, and drop those that this leaves idle."""
        previous = None
        while current is not previous:
            previous = current
            for clause in previous.clauses:
                moved = (_placed(current.clauses, clause, n) for n in range(len(current.clauses)))
                current = self._best(current, moved, is_strict=True)
        return self._prune(current, is_strict=True)

    def shorten(self, clause: Clause) -> Clause:
        """Drop each literal that another one about the same object implies in every state."""
        required = self._vocabulary.precondition(clause.action)
        passed = (tuple(clause.args[t] if isinstance(t, int) else t for t in each.terms) for each in required)
        precondition = [each._replace(terms=terms) for each, terms in zip(required, passed)]
        kept = list(clause.literals)
        for literal in reversed(clause.literals):
            feature, terms, positive = literal
            # In an untyped domain, a unary predicate stands for a type. Other static facts vary with the problem.
            is_type = positive and [each.type for each in feature.parameters] == [OBJECT]
            if feature.is_static:
                may_go = is_type and feature in self._vocabulary.predicates.values()
            else:
                # A reader expects to see the action's own precondition.
                may_go = not positive and literal not in precondition
            premises = [each for each in kept if each != literal and each.positive and set(each.terms) & set(terms)]
            premises = [each for each in premises if may_go and (feature.is_static or not each.feature.is_static)]
            if any(all(example.facts.implies(each, literal) for example in self.examples) for each in premises):
                kept.remove(literal)
        return clause.only(kept)


def _placed(clauses: Clauses, clause: Clause, position: int) -> Clauses:
    others = tuple(each for each in clauses if each != clause)
    return (*others[:position], clause, *others[position:])
