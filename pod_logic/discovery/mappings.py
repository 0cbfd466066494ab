"""Mapping search: which objects of a source to keep so that its policy fits a target."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import combinations, product
from random import Random
from typing import NamedTuple

import numpy as np

from pod_logic.discovery.morphisms import class_counts, embedding, greatest_common_generalization, static_graph
from pod_logic.errors import LimitError
from pod_logic.model.facts import GOAL
from pod_logic.model.task import Task
from pod_logic.policies.abstraction import Abstraction
from pod_logic.policies.matching import Frame, Matcher
from pod_logic.policies.policy import Policy
from pod_logic.policies.statics import statics_of

Kept = tuple[str, ...]

MAX_EXHAUSTIVE_MAPPINGS = 10_000
_AGREEMENT_ROWS = 400


class Fit(NamedTuple):
    """An abstraction of a source that embeds in a target."""

    abstraction: Abstraction
    # Static relations and attributes that mappings need not preserve.
    ignored: frozenset[str]
    # One mapping of the kept objects onto the target's.
    mapping: dict[str, str]


def frame_of(policy: Policy, ignored: Collection[str] = ()) -> Frame:
    """A policy's objects, to be mapped in every way that preserves what is static."""
    statics = statics_of(policy.task)
    return Frame(
        policy.task, policy.columns, statics.colours(policy.objects, ignored), statics.among(policy.objects, ignored)
    )


class MappingSearch:
    """Drops one object at a time: the one whose removal scores best or, given `rng`, a random one."""

    def __init__(self, policy: Policy, rng: Random | None = None) -> None:
        self.policy = policy
        self._rng = rng
        self._statics = statics_of(policy.task)
        self._score: Callable[[Kept], float] = cache(lambda kept: Abstraction(policy, kept).score)
        self.abstraction: Callable[[Kept], Abstraction] = cache(lambda kept: Abstraction(policy, kept))

    def _without_one(self, kept: Kept, classes: Collection[str] | None = None) -> list[Kept]:
        """Constants map to themselves, so they go only when nothing else can."""
        names = [name for name in kept if classes is None or self._statics.classes[name] in classes]
        names = [name for name in names if name not in self._statics.constants] or names
        return [tuple(other for other in kept if other != name) for name in names]

    def _best(self, candidates: list[Kept]) -> Kept:
        if len(candidates) == 1:
            return candidates[0]
        return self._rng.choice(candidates) if self._rng else max(candidates, key=self._score)

    def greedy(self, counts: Counter[str]) -> Kept:
        """The objects to keep so that no class has more than `counts` allows."""
        kept = self.policy.objects
        while surplus := class_counts(self.policy.task, kept) - counts:
            kept = self._best(self._without_one(kept, surplus))
        return kept

    def exhaustive(self, counts: Counter[str]) -> Kept:
        """The same, by scoring every choice of objects."""
        return max(self._all_choices(counts), key=self._score)

    def _all_choices(self, counts: Counter[str]) -> Iterator[Kept]:
        objects, statics = self.policy.objects, self._statics
        per_class, total = [], 1
        for kind, count in greatest_common_generalization([class_counts(self.policy.task, objects), counts]).items():
            members = [name for name in objects if statics.classes[name] == kind]
            fixed = [name for name in members if name in statics.constants][:count]
            free = [name for name in members if name not in statics.constants]
            total *= math.comb(len(free), count - len(fixed))
            if total > MAX_EXHAUSTIVE_MAPPINGS:
                raise LimitError(
                    f"an exhaustive search is limited to {MAX_EXHAUSTIVE_MAPPINGS:,} mappings; use the greedy one"
                )
            per_class.append([(*fixed, *chosen) for chosen in combinations(free, count - len(fixed))])
        for parts in product(*per_class):
            chosen = {name for part in parts for name in part}
            yield tuple(name for name in objects if name in chosen)

    def fit(self, target: Task, objects: Collection[str] | None = None, exhaustive: bool = False) -> Fit:
        """Abstract to the GCG with the target (or some of its objects), and on until what is kept embeds there."""
        objects = statics_of(target).classes if objects is None else objects
        kept = (self.exhaustive if exhaustive else self.greedy)(class_counts(target, objects))
        strict = self._embed(kept, target, objects, frozenset())
        labels = sorted({fact.label for fact in self._statics.among(kept) if not fact.label.startswith(GOAL)})
        if strict.abstraction.objects == kept or not labels:
            return strict
        # Ignoring a static relation changes no row, so Equation 3 cannot judge it. Grounding in the source can.
        choices = dict.fromkeys([*(frozenset([label]) for label in labels), frozenset(labels)])
        fits = [strict, *(self._embed(kept, target, objects, ignored) for ignored in choices)]
        return max(fits, key=(lambda fit: len(fit.mapping)) if self._rng else self._agreement)

    def _embed(self, kept: Kept, target: Task, objects: Collection[str], ignored: frozenset[str]) -> Fit:
        graph = static_graph(target, objects, ignored)
        offered = Counter(statics_of(target).colours(objects, ignored).values())
        colours = self._statics.colours(kept, ignored)
        embed = cache(lambda names: embedding(static_graph(self.policy.task, names, ignored), graph, self._rng))
        while (mapping := embed(kept)) is None:
            surplus = Counter(colours[name] for name in kept) - offered
            if surplus:
                candidates = [tuple(n for n in kept if n != name) for name in kept if colours[name] in surplus]
            else:
                # Only an object with static relations can be what stands in the way.
                related = {
                    name
                    for fact in self._statics.among(kept, ignored)
                    if len(fact.objects) > 1
                    for name in fact.objects
                }
                candidates = [
                    each for each in self._without_one(kept) if not related <= set(each)
                ] or self._without_one(kept)
                candidates = [each for each in candidates if embed(each) is not None] or candidates
            kept = self._best(candidates)
        return Fit(self.abstraction(kept), ignored, mapping)

    def _agreement(self, fit: Fit) -> float:
        """The share of a sample of source states in which the abstract policy, grounded per state, acts optimally."""
        sample = self.policy.take(np.arange(0, len(self.policy), max(1, len(self.policy) // _AGREEMENT_ROWS)))
        if sample.q is None or not len(sample):
            return fit.abstraction.score / 2 ** len(fit.ignored)
        starts, actions, values = sample.q
        frame, abstract = frame_of(sample, fit.ignored), fit.abstraction.policy()
        match = Matcher(abstract, frame_of(abstract, fit.ignored)).into(frame)
        names = np.unique([action.name for action in sample.actions], return_inverse=True)[1]
        advice = match.vote(
            frame.scene(sample.cells), starts, frame.action_keys(sample.actions)[actions], names[actions]
        )
        best = np.repeat(np.maximum.reduceat(values, starts[:-1]), np.diff(starts))
        return float(advice[np.isclose(values, best, rtol=1e-9)].sum()) / len(sample)
