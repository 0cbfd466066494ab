"""SKILLS (Thrun and Schwartz, 1995), as section 4 of Pickett and Barto (2002) describes it."""

from collections.abc import Sequence
from random import Random

import numpy as np

from pod_logic.discovery.pooling import aligned, pooled, q_values_of, regrets, with_every_action
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.tables import TableOption
from pod_logic.policies.policy import Policy, starts_of
from pod_logic.policies.protocol import Option
from pod_logic.progress import track

DEFAULT_COUNT = 2
_ROUNDS, _USAGE_STEPS = 50, 5
_SETTLED = 1e-4
# Logarithms of usages stay this near 0, so that no skill's share rounds to nothing.
_LOG_RANGE = 10.0


def skills(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    search = SkillSearch(sources, settings.count or DEFAULT_COUNT, settings.eta, Random(settings.seed))
    search.descend()
    tables = sorted(filter(len, search.tables()), key=len, reverse=True)
    return [TableOption(f"skill-{n}", table, grounding="same-objects") for n, table in enumerate(tables, 1)]


class SkillSearch:
    """Minimises performance loss + eta * description length over the skills' domains, policies and usages.

    A *visit* is one state of one source. Where skills are defined, the source follows each in proportion to its
    usage, and loses what that action's Q-value falls short of the best. Elsewhere it pays for an action of its own.
    """

    def __init__(self, sources: Sequence[Policy], count: int, eta: float, rng: Random) -> None:
        from scipy.sparse import csr_array

        sources = aligned(sources, "skills")
        values = [q_values_of(source, "skills") for source in sources]
        self._pairs, self._pair_states, rows = pooled([with_every_action(s, q) for s, q in zip(sources, values)])
        self._eta = eta
        self._first_pairs = starts_of(np.bincount(self._pair_states))[:-1]
        pairs, losses = np.concatenate(rows), np.concatenate([regrets(q) for q in values])
        widths = np.concatenate([np.diff(q.starts) for q in values])
        starts = starts_of(widths)
        self._sources = np.repeat(np.arange(len(sources)), [len(source) for source in sources])
        self._states = self._pair_states[pairs[starts[:-1]]]
        # Held as gains over the worst action, so that one which a source cannot take counts as its worst.
        self._worst = np.maximum.reduceat(losses, starts[:-1])
        gains = np.repeat(self._worst, widths) - losses
        # Actions on identical objects are one pair, which must count once.
        visits = np.repeat(np.arange(len(widths)), widths)
        once = np.unique(visits * len(self._pairs) + pairs, return_index=True)[1]
        self._gains = csr_array((gains[once], (visits[once], pairs[once])), shape=(len(widths), len(self._pairs)))

        count = min(count, len(sources))
        self.log_usages = np.zeros((count, len(sources)))
        # For each skill and state, a pair or -1; and for each skill and visit, the loss from following it.
        self._choices = np.full((count, len(self._first_pairs)), -1)
        self._losses = np.zeros((count, len(widths)))
        for skill, source in enumerate(rng.sample(range(len(sources)), count)):
            self._assign(skill, self._best_pairs((self._sources == source).astype(float)))

    def _by_state(self, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(self._states, amounts, len(self._first_pairs))

    def _best_pairs(self, weights: np.ndarray) -> np.ndarray:
        """Each state's first pair of least loss, when visits count by `weights`."""
        gains = weights @ self._gains
        best = np.maximum.reduceat(gains, self._first_pairs)[self._pair_states]
        return np.minimum.reduceat(np.where(gains >= best, np.arange(len(gains)), len(gains)), self._first_pairs)

    def _losses_of(self, choices: np.ndarray) -> np.ndarray:
        chosen = np.zeros(len(self._pairs))
        chosen[choices] = 1
        return self._worst - self._gains @ chosen

    def _assign(self, skill: int, choices: np.ndarray) -> None:
        self._choices[skill], self._losses[skill] = choices, self._losses_of(choices[choices >= 0])

    def _weights(self, log_usages: np.ndarray) -> np.ndarray:
        """[skill, visit]: the usage where the skill is defined, and 0 elsewhere."""
        return np.exp(log_usages)[:, self._sources] * (self._choices >= 0)[:, self._states]

    def _costs(self, weights: np.ndarray) -> np.ndarray:
        """Each visit's loss or, where no skill is defined, the price of describing its action."""
        total = weights.sum(axis=0)
        costs = np.full(len(total), float(self._eta))
        return np.divide((weights * self._losses).sum(axis=0), total, out=costs, where=total > 0)

    def energy(self) -> float:
        return float(self._costs(self._weights(self.log_usages)).sum() + self._eta * (self._choices >= 0).sum())

    def _revise(self, skill: int) -> None:
        """Give one skill its best domain and policy. With all else fixed, each state can be decided alone."""
        others = self._weights(self.log_usages)
        others[skill] = 0
        own, without = np.exp(self.log_usages[skill])[self._sources], self._costs(others)
        share = own / (own + others.sum(axis=0))
        choices = self._best_pairs(share)
        saved = self._by_state(share * (without - self._losses_of(choices)))
        self._assign(skill, np.where(saved > self._eta, choices, -1))

    def _step_usages(self, lengths: np.ndarray) -> np.ndarray:
        """One gradient step of the given length for each source, kept only where it helps. Gives the next lengths."""
        weights = self._weights(self.log_usages)
        costs = self._costs(weights)
        slopes = weights / np.maximum(weights.sum(axis=0), 1e-300) * (self._losses - costs)
        gradient = np.array([np.bincount(self._sources, row) for row in slopes])
        direction = gradient / np.maximum(np.abs(gradient).max(axis=0), 1e-300)
        tried = np.clip(self.log_usages - lengths * direction, -_LOG_RANGE, _LOG_RANGE)
        helps = np.bincount(self._sources, self._costs(self._weights(tried)) - costs) < 0
        self.log_usages[:, helps] = tried[:, helps]
        return np.where(helps, lengths, lengths / 2)

    def descend(self) -> None:
        energy = np.inf
        with track("Fitting skills") as advance:
            for done in range(_ROUNDS):
                lengths = np.full(self.log_usages.shape[1], 0.25)
                for _ in range(_USAGE_STEPS):
                    lengths = self._step_usages(lengths)
                for skill in range(len(self._choices)):
                    self._revise(skill)
                before, energy = energy, self.energy()
                if before - energy <= _SETTLED * energy:
                    break
                advance(done + 1)

    def tables(self) -> list[Policy]:
        return [self._pairs.take(choices[choices >= 0]) for choices in self._choices]
