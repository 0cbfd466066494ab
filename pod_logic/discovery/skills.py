"""SKILLS (Thrun and Schwartz, 1995), as section 4 of Pickett and Barto (2002) describes it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pod_logic.discovery.losses import Losses
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.tables import TableOption
from pod_logic.policies.hashing import label_hash
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Option
from pod_logic.progress import track

DEFAULT_COUNT = 2
_ROUNDS, _TRIES = 40, 5
# The search ends when this many rounds have lowered the energy by less than this share.
_PATIENCE, _SETTLED = 2, 2e-3
# Logarithms of usages stay this near 0, so that no skill's share rounds to nothing.
_LOG_RANGE = 10.0


def skills(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    tables = sorted(filter(len, fit_skills(sources, settings).tables()), key=len, reverse=True)
    return [TableOption(f"skill-{n}", table, grounding="same-objects") for n, table in enumerate(tables, 1)]


def fit_skills(sources: Sequence[Policy], settings: DiscoverySettings) -> "Skills":
    """Grow the skills from nothing, with random usages, by steps that lower the energy."""
    model, rng = Losses(sources, "skills"), np.random.default_rng(label_hash(f"skills {settings.seed}") % 2**63)
    count = min(settings.count or DEFAULT_COUNT, len(sources))
    nowhere = np.full((count, model.pair_states[-1] + 1), -1)
    current = Skills(model, settings.eta, nowhere, rng.normal(scale=2, size=(count, len(sources))))
    lengths, energies = np.ones(len(sources)), [current.energy]
    with track("Fitting skills") as advance:
        while len(energies) <= _ROUNDS:
            current, lengths = current.with_better_usages(lengths)
            for skill in range(count):
                current = current.with_better_skill(skill, rng)
            energies.append(current.energy)
            if len(energies) > _PATIENCE and energies[-1 - _PATIENCE] - current.energy <= _SETTLED * current.energy:
                break
            advance(len(energies))
    return current


class Skills:
    """Some skills, and how much each source uses each.

    Where skills are defined, a source must follow one, drawn in proportion to its usages. Elsewhere it keeps its own
    action, which adds to the description length.
    """

    def __init__(self, model: Losses, eta: float, choices: np.ndarray, log_usages: np.ndarray) -> None:
        self._model = model
        self._eta = eta
        # [skill, state]: a pair, or -1 outside the skill's domain.
        self._choices = choices
        self.log_usages = log_usages
        # These are [skill, visit], with a last row for the source's own action.
        self._entries = np.array([*map(model.entries, choices), model.best_entries])
        self._weights = np.exp(log_usages)[:, model.sources] * (choices >= 0)[:, model.states]
        self._shares = _shares(self._weights)
        self._losses = model.of_policy(self._entries, self._shares)
        self.energy = float(self._losses.sum() + eta * ((choices >= 0).sum() + self._shares[-1].sum()))

    def tables(self) -> list[Policy]:
        return [self._model.pairs.take(choices[choices >= 0]) for choices in self._choices]

    @cached_property
    def _occupancy(self) -> np.ndarray:
        return self._model.occupancy(self._entries, self._shares)

    @cached_property
    def _entry_losses(self) -> np.ndarray:
        return self._model.of_entries(self._losses)

    def _local_energy(self, skill: int, choices: np.ndarray) -> np.ndarray:
        """To first order, each state's part of the energy if one skill had these choices."""
        model, entries, weights = self._model, self._entries.copy(), self._weights.copy()
        entries[skill] = model.entries(choices)
        weights[skill] = np.exp(self.log_usages[skill])[model.sources] * (choices >= 0)[model.states]
        shares = _shares(weights)
        visits = self._occupancy * (shares * self._entry_losses[entries]).sum(axis=0) + self._eta * shares[-1]
        return np.bincount(model.states, visits, len(choices)) + self._eta * (choices >= 0)

    def with_better_skill(self, skill: int, rng: np.random.Generator) -> "Skills":
        """Add, drop and redirect states. Changes that each look good can form a loop, so ever fewer are tried."""
        model, now = self._model, self._choices[skill]
        own = np.exp(self.log_usages[skill])[model.sources]
        share = own / (own + np.delete(self._weights, skill, axis=0).sum(axis=0))
        candidates = np.array(
            [now, np.full_like(now, -1), model.best_pairs(self._entry_losses, share * self._occupancy)]
        )
        energies = np.array([self._local_energy(skill, each) for each in candidates])
        changes = rng.permutation(np.flatnonzero(energies.min(axis=0) < energies[0] * (1 - 1e-9)))
        for _ in range(_TRIES):
            if not len(changes):
                break
            choices = self._choices.copy()
            choices[skill, changes] = candidates[energies[:, changes].argmin(axis=0), changes]
            if (tried := Skills(model, self._eta, choices, self.log_usages)).energy < self.energy:
                return tried
            changes = changes[: len(changes) // 3]
        return self

    def with_better_usages(self, lengths: np.ndarray) -> tuple["Skills", np.ndarray]:
        """A gradient step of the given length for each source, kept where it helps; and the lengths for the next."""
        model, losses = self._model, self._entry_losses[self._entries]
        slopes = self._occupancy * self._shares * (losses - (self._shares * losses).sum(axis=0))
        gradient = np.array([np.bincount(model.sources, row) for row in slopes[:-1]])
        if not gradient.any():
            return self, lengths
        step = lengths * gradient / np.maximum(np.abs(gradient).max(axis=0), 1e-300)
        tried = Skills(model, self._eta, self._choices, np.clip(self.log_usages - step, -_LOG_RANGE, _LOG_RANGE))
        helps = np.bincount(model.sources, tried._losses - self._losses) <= 0
        if not helps.all():
            tried = Skills(model, self._eta, self._choices, np.where(helps, tried.log_usages, self.log_usages))
        return tried, np.where(helps, lengths, lengths / 2)


def _shares(weights: np.ndarray) -> np.ndarray:
    total = weights.sum(axis=0)
    return np.vstack([weights / np.where(total > 0, total, 1), total == 0])
