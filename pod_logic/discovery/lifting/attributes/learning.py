"""Learns rules for domains whose state is held in attributes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pod_logic.discovery.lifting.attributes.agenda import find_pending, focus
from pod_logic.discovery.lifting.attributes.cast import Cast
from pod_logic.discovery.lifting.attributes.covering import Judge, cover
from pod_logic.discovery.lifting.attributes.examples import Examples
from pod_logic.discovery.lifting.attributes.fitting import Candidate, choosers, fit
from pod_logic.discovery.lifting.attributes.frames import Bench, Focus, frames
from pod_logic.discovery.lifting.attributes.practice import alone_anywhere, moved_singles
from pod_logic.discovery.lifting.attributes.sets import set_guards
from pod_logic.discovery.lifting.attributes.terms import Term
from pod_logic.discovery.lifting.attributes.trials import Trial, initial_states
from pod_logic.discovery.lifting.building import all_of, op, over
from pod_logic.discovery.lifting.demonstrations import Demonstration, demonstrations
from pod_logic.language.definitions import OptionsText, Rule
from pod_logic.language.syntax import Expr, conjuncts, free_variables

_EXAMPLES = 6000
# Fewer states are used where each has many actions.
_PAIRS = 60_000
_NOISE = 0.1
# Shortfalls. Rules for one object at a time serve any number of objects, which is worth the first. A fixed order
# cannot waver between two objects as the nearest can, which is worth the second.
_SERIAL_WORTH, _STEADY_WORTH = 0.3, 0.05


def lift(shown: Sequence[Demonstration], seed: int) -> OptionsText:
    """One option, `rules`."""
    lifter = _Lifter(shown, seed, may_practise=True)
    best = min(map(lifter.one_at_a_time, lifter.cast.pending), key=_shortfall, default=None)
    if best is None or best.verdict.failures or _shortfall(best) > _SERIAL_WORTH:
        whole = lifter.all_at_once()
        if best is None or _shortfall(whole) < _shortfall(best) - _SERIAL_WORTH * (not best.verdict.failures):
            best = whole
    return lifter.text(best.rules)


def summarise(shown: Sequence[Demonstration], most: int) -> OptionsText:
    """A few rules that agree with the policies in as many of their states as they can."""
    lifter = _Lifter(shown, 0, may_practise=False)
    return lifter.text(lifter.summary(most))


def _shortfall(candidate: Candidate) -> float:
    return candidate.verdict.shortfall


class _Lifter:
    def __init__(self, sources: Sequence[Demonstration], seed: int, may_practise: bool) -> None:
        self._seed, self._rng = seed, np.random.default_rng(seed)
        self._in_sources = Trial(sources, initial_states(sources), seed)
        self.cast = cast = Cast(sources, self._in_sources.taught)
        find_pending(cast)
        self._source_benches = [Bench(cast, each) for each in sources]
        variants = demonstrations([*moved_singles(cast, self._source_benches, self._rng)] if may_practise else [])
        self._shown = shown = [*sources, *variants]
        self._benches = [*self._source_benches, *(Bench(cast, each) for each in variants)]
        self._budget = min(_EXAMPLES, _PAIRS // min(200, max(len(each.actions) for each in shown)))
        self._known = [np.arange(each.known) for each in shown]
        self._starts = initial_states(sources) + initial_states(variants)
        trial = Trial(shown, self._starts, seed)
        # The states on the policies' paths, and those that an exploring learner would meet.
        self._paths, self._nearby = (
            [walks.visited[walks.visited < each.known] for walks, each in zip(walked, shown)]
            for walked in (trial.taught, trial.walks([each.teacher for each in shown], _NOISE))
        )
        self._sets = set_guards(cast, self._benches, self._draw(self._known, 0.5))

    def _draw(self, pools: Sequence[np.ndarray], share: float) -> list[np.ndarray]:
        """A share of the budget, drawn evenly from all the pools."""
        rate = share * self._budget / max(1, sum(map(len, pools)))
        return [self._rng.permutation(pool)[: math.ceil(rate * len(pool))] for pool in pools]

    def _judged(self, rules: list[Rule]) -> Candidate:
        return Candidate(rules, self._in_sources.judge(choosers(self._source_benches, rules)))

    def one_at_a_time(self, name: str) -> Candidate:
        """Rules that deal with one object of a class, learned where it is the last one pending, and an order."""
        cast, (parameter, it) = self.cast, self.cast.variable(name)
        count = [Term(over("count", parameter, cast.is_pending(name, it)), 1, 1)]
        variants = demonstrations([*alone_anywhere(cast, self._source_benches, name, self._rng)])
        practice = [Bench(cast, each) for each in variants]
        benches = [*self._benches, *practice]
        left = [bench.read(count, [{}], np.arange(bench.shown.known)).ravel() for bench in benches]
        is_always_pending = all(each.all() for each in left)
        last, own = [np.flatnonzero(each <= 1) for each in left], len(self._benches)
        nearby = [states[each[states] <= 1] for states, each in zip(self._nearby, left)]
        # Where the variants show all that there is to do, the sources add little but their own paths.
        shown = self._draw(last[:own], 0.25 if variants and is_always_pending else 1.5)
        practised = self._draw(last[own:], 3)
        starts = [*map(np.concatenate, zip(self._draw(shown, 0.1), self._draw(nearby, 0.05)))]
        for variant, states in zip(variants, self._draw(practised, 0.25)):
            starts.append(np.concatenate([*variant.starts, states]))
        pools = [*map(np.concatenate, zip(shown, nearby)), *practised]
        admitted = [each <= 1 for each in left]
        best = self._serial(name, benches, pools, starts, admitted, is_always_pending)
        if best.verdict.failures and variants:
            # Sources that were learned, and not solved, may contradict the variants.
            again = self._serial(name, practice, practised, starts[own:], admitted[own:], is_always_pending)
            best = min(best, again, key=_shortfall)
        return best

    def _serial(
        self,
        name: str,
        benches: Sequence[Bench],
        pools: Sequence[np.ndarray],
        starts: Sequence[np.ndarray],
        admitted: Sequence[np.ndarray],
        is_always_pending: bool,
    ) -> Candidate:
        cast, (parameter, it) = self.cast, self.cast.variable(name)
        fixed, nearest = (focus(cast, name, each) for each in (False, True))
        foci = [Focus(name, fixed)]
        if not is_always_pending:
            none_left = op("not", over("exists", parameter, cast.is_pending(name, it)))
            foci.append(Focus(None, cast.glossary.call(f"no-{cast.pending[name]}", [], none_left)))
        examples = Examples(benches, frames(cast, foci, self._sets, name))
        for index, states in enumerate(pools):
            examples.add(index, states, most=4)
        rules = fit(examples, Trial([each.shown for each in benches], starts, self._seed), admitted, self._rng)
        steady, greedy = (
            self._judged([_refocused(rule, fixed, each, is_always_pending) for rule in rules])
            for each in (fixed, nearest)
        )
        is_safe = greedy.verdict.failures <= steady.verdict.failures
        return greedy if is_safe and _shortfall(greedy) < _shortfall(steady) - _STEADY_WORTH else steady

    def _examples_of_all(self) -> Examples:
        cast = self.cast
        foci = [Focus(), *(Focus(name, focus(cast, name, nearest=True)) for name in (*cast.pending, *cast.landmarks()))]
        return Examples(self._benches, frames(cast, foci, self._sets, None))

    def all_at_once(self) -> Candidate:
        """Rules that see every object, and may single out the nearest pending one of each class."""
        shown, examples = self._shown, self._examples_of_all()
        for pools, share, weight in ((self._known, 0.25, 1), (self._nearby, 1, 2), (self._paths, 0.5, 4)):
            for index, states in enumerate(self._draw(pools, share)):
                examples.add(index, states, weight, most=4)
        starts = [np.concatenate(each) for each in zip(self._starts, self._draw(self._nearby, 0.05))]
        everywhere = [np.ones(each.known, dtype=bool) for each in shown]
        return self._judged(fit(examples, Trial(shown, starts, self._seed), everywhere, self._rng))

    def summary(self, most: int) -> list[Rule]:
        examples = self._examples_of_all()
        for index, states in enumerate(self._draw(self._known, 1)):
            examples.add(index, states)
        # Every mistake counts alike here, as it does in the figures shown beside a summary.
        tables = [table._replace(losses=np.minimum(table.losses, 1)) for table in examples.tables()]
        judge, size = Judge(tables, examples.weights, 1), len(examples.weights)
        lists = (cover(tables, examples.weights, size * share, most) for share in (0.1, 0.02, 0.004, 0.001))
        best = min(lists, key=lambda clauses: int(judge.losses(clauses).sum()))
        return examples.rules(judge.pruned(best, size * 0.002))

    def text(self, rules: Sequence[Rule]) -> OptionsText:
        derived = self.cast.glossary.used_by(rule.condition for rule in rules)
        return OptionsText("rules", self.cast.domain.name, {"rules": tuple(rules)}, derived)


def _refocused(rule: Rule, old: Expr, new: Expr, always_holds: bool) -> Rule:
    """With one guard for another. One that some object always meets is left out if nothing else needs the object."""
    parts = conjuncts(rule.condition)
    others = [part for part in parts if part != old]
    used = frozenset().union(*map(free_variables, [*others, *rule.args]))
    if old in parts and (free_variables(old) <= used or not always_holds):
        return replace(rule, condition=all_of([new, *others]))
    return replace(rule, parameters=tuple(p for p in rule.parameters if p.name in used), condition=all_of(others))
