"""Learns rules for domains whose state is held in attributes: fit, follow in the sources, repair, and prune."""

import math, os, time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.lifting.attributes.cast import Cast
from pod_logic.discovery.lifting.attributes.covering import Judge, cover
from pod_logic.discovery.lifting.attributes.examples import TYPICAL, Examples
from pod_logic.discovery.lifting.attributes.frames import Bench, Focus, frames
from pod_logic.discovery.lifting.attributes.sets import set_guards
from pod_logic.discovery.lifting.attributes.terms import Term
from pod_logic.discovery.lifting.attributes.trials import Trial, Verdict, initial_states
from pod_logic.discovery.lifting.demonstrations import Chooser, Demonstration
from pod_logic.language.definitions import OptionsText, Rule
from pod_logic.language.syntax import TRUE, Call, Expr, Op, Quantified, conjuncts

_EXAMPLES = 6000
# Fewer states are used where each has many actions.
_PAIRS = 60_000
_MOST_RULES = 80
_ROUNDS = 4
_NOISE = 0.1
_TOLERANCE = float(os.environ.get("TOL", 1.0))
# Shortfalls: one that needs no repair, one that fewer rules are worth, and one that serving any count is worth.
_GOOD, _SLACK, _SERIAL_SLACK = 0.01, 0.005, 0.3
_PRICES = (256, 64, 24, 8)

def log(*a):
    if os.environ.get("DBG"): print(f"{time.process_time():.2f}", *a)

class _Candidate(NamedTuple):
    rules: list[Rule]
    verdict: Verdict


def lift(shown: Sequence[Demonstration], seed: int) -> OptionsText:
    lifter = _Lifter(shown, seed)
    best = min((lifter.one_at_a_time(name) for name in lifter.cast.pending), key=_shortfall, default=None)
    if best is None or best.verdict.failures or _shortfall(best) > _SERIAL_SLACK:
        whole = lifter.all_at_once()
        best = whole if best is None or _shortfall(whole) < _shortfall(best) - _SERIAL_SLACK * (not best.verdict.failures) else best
    return lifter.text(best.rules)


def _shortfall(candidate: _Candidate) -> float:
    return candidate.verdict.shortfall


class _Lifter:
    def __init__(self, shown: Sequence[Demonstration], seed: int) -> None:
        self._shown, self._seed, self._rng = shown, seed, np.random.default_rng(seed)
        self._from_start = Trial(shown, initial_states(shown), seed)
        self.cast = Cast(shown, self._from_start.taught)
        self._benches = [Bench(self.cast, each) for each in shown]
        sources = sum(len(each.starts) for each in shown)
        budget = min(_EXAMPLES, _PAIRS // min(200, max(len(each.actions) for each in shown)))
        self._budgets = [math.ceil(budget * len(each.starts) / sources) for each in shown]
        # The states that an exploring learner would meet.
        wandered = self._from_start.walks([each.teacher for each in shown], _NOISE)
        self._nearby = [walks.visited[walks.visited < each.known] for walks, each in zip(wandered, shown)]
        self._sets = set_guards(self.cast, self._benches, self._draw([np.arange(each.known) for each in shown], 0.5))
        log("ready", len(shown), self.cast.pending, self.cast.agent)

    def _draw(self, pools: Sequence[np.ndarray], share: float) -> list[np.ndarray]:
        """From each demonstration's pool, up to a share of its budget."""
        return [self._rng.permutation(pool)[: math.ceil(share * most)] for pool, most in zip(pools, self._budgets)]

    def one_at_a_time(self, name: str) -> _Candidate:
        """Rules that deal with one object of a class, learned where it is the last one pending, and an order."""
        cast, (parameter, it) = self.cast, self.cast.variable(name)
        count = Term(Quantified("count", (parameter,), cast.is_pending(name, it)), 1, 1)
        left = [bench.read([count], [{}], np.arange(bench.shown.known)).ravel() for bench in self._benches]
        last = [np.flatnonzero(each <= 1) for each in left]
        fixed, nearest = (cast.focus(name, each) for each in (False, True))
        foci = [Focus(name, fixed)] if all(each.all() for each in left) else [None, Focus(name, fixed)]
        examples = Examples(self._benches, frames(cast, foci, self._sets, name))
        for index, (states, near) in enumerate(zip(self._draw(last, 1.5), self._nearby)):
            examples.add(index, states)
            examples.add(index, near[left[index][near] <= 1], most=4)
        nearby = [near[each[near] <= 1] for near, each in zip(self._nearby, left)]
        starts = [np.concatenate(each) for each in zip(self._draw(last, 0.1), self._draw(nearby, 0.05))]
        rules = self._fit(examples, Trial(self._shown, starts, self._seed), lambda n, states: left[n][states] <= 1).rules

        def ordered(predicate: str) -> _Candidate:
            guards: dict[Expr, Expr] = {Call(fixed, (it,)): Call(predicate, (it,))}
            changed = [_with_guards(rule, guards, may_drop=len(foci) == 1) for rule in rules]
            return _Candidate(changed, self._from_start.judge(self._choosers(changed)))

        # A fixed order cannot waver between two objects, so the nearest must be clearly better.
        steady, greedy = ordered(fixed), ordered(nearest)
        log("orders", steady.verdict[:2], greedy.verdict[:2])
        is_better = greedy.verdict.failures <= steady.verdict.failures and _shortfall(greedy) < _shortfall(steady) - 0.05
        return greedy if is_better else steady

    def all_at_once(self) -> _Candidate:
        """Rules that see every object, and may single out the nearest pending one of each class."""
        cast, shown = self.cast, self._shown
        foci = [Focus(name, cast.focus(name, nearest=True)) for name in cast.pending]
        examples = Examples(self._benches, frames(cast, [None, *foci], self._sets, None))
        paths = [walks.visited for walks in self._from_start.taught]
        pools = self._draw([np.arange(each.known) for each in shown], 0.25), self._draw(self._nearby, 1), self._draw(paths, 0.5)
        for pool, weight in zip(pools, (1, 2, 4)):
            for index, states in enumerate(pool):
                examples.add(index, states, weight, most=4)
        starts = [np.concatenate(each) for each in zip(initial_states(shown), self._draw(self._nearby, 0.05))]
        rules = self._fit(examples, Trial(shown, starts, self._seed), lambda _, states: states >= 0).rules
        return _Candidate(rules, self._from_start.judge(self._choosers(rules)))

    def _choosers(self, rules: Sequence[Rule]) -> list[Chooser]:
        def chooser(bench: Bench) -> Chooser:
            compiled = bench.compiled(rules)
            return lambda states: compiled.decide(bench.shown.words(states)).actions

        return [chooser(bench) for bench in self._benches]

    def _fit(self, examples: Examples, trial: Trial, admits: Callable[[int, np.ndarray], np.ndarray]) -> _Candidate:
        """Each round gives more weight to the mistakes that the last rules made when they were followed."""
        best: _Candidate | None = None
        for round in range(_ROUNDS):
            log("examples", len(examples.weights))
            tables, weights = examples.tables(), examples.weights.copy()
            log("tables", [t.atoms.shape for t in tables])
            judge = Judge(tables, weights, TYPICAL)
            clauses = cover(tables, weights, _TOLERANCE * TYPICAL, 2 * _MOST_RULES)
            log("covered", len(clauses))
            clauses = judge.pruned(clauses, TYPICAL)
            rules = examples.rules(clauses)
            log("pruned", len(clauses))
            choosers = self._choosers(rules)
            verdict = trial.judge(choosers)
            log("judged", verdict[:2])
            if best is None or verdict.shortfall < _shortfall(best):
                best, shorter = _Candidate(rules, verdict), [examples.rules(judge.pruned(clauses, p)) for p in _PRICES]
            if verdict.shortfall <= _GOOD and not verdict.failures:
                break
            for index, (shown, walks) in enumerate(zip(self._shown, verdict.walks)):
                known = walks.visited < shown.known
                # Once for each walker, or a loop would outweigh everything else.
                states = np.unique(walks.walkers[known] * shown.known + walks.visited[known]) % shown.known
                states = self._rng.permutation(states[admits(index, states)])[: self._budgets[index]]
                chosen = choosers[index](states)
                is_wrong = (chosen < 0) | (shown.losses(states)[np.arange(len(states)), chosen] > 0)
                examples.add(index, states, most=1)
                examples.add(index, states[is_wrong], 4 * 2**round, most=4)
        assert best
        for rules in (each for each in shorter if 0 < len(each) < len(best.rules)):
            verdict = trial.judge(self._choosers(rules))
            log("shorter", len(rules), verdict[:2])
            if verdict.failures <= best.verdict.failures and verdict.shortfall <= _shortfall(best) + _SLACK:
                return _Candidate(rules, verdict)
        return best

    def text(self, rules: Sequence[Rule]) -> OptionsText:
        derived = self.cast.glossary.used_by(rule.condition for rule in rules)
        return OptionsText("rules", self.cast.domain.name, {"rules": tuple(rules)}, derived)


def _with_guards(rule: Rule, guards: dict[Expr, Expr], may_drop: bool) -> Rule:
    """With its guard replaced or, if `may_drop` and nothing else is about the guard's variable, left out."""
    from pod_logic.discovery.lifting.attributes.building import all_of
    from pod_logic.language.syntax import free_variables
    parts = conjuncts(rule.condition)
    others = [part for part in parts if part not in guards]
    used = frozenset().union(*map(free_variables, [*others, *rule.args]))
    kept = [guards.get(part, part) for part in parts if part in others or not may_drop or free_variables(part) & used]
    used = used.union(*map(free_variables, kept))
    return Rule(tuple(each for each in rule.parameters if each.name in used), all_of(kept), rule.action, rule.args)
