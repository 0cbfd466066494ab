"""Options as further actions of an environment."""

from bisect import bisect
from operator import index
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from pod_logic.discovery.options import Options
from pod_logic.errors import PodLogicError
from pod_logic.interop.gym.single import Refused, Step, TaskEnv
from pod_logic.policies.policy import Policy

_MOST_REMEMBERED = 100_000
# The actions that an option may take in a state, and their cumulative probabilities.
_Advice = tuple[list[int], list[float]]


class WithOptions(gymnasium.Wrapper, RecordConstructorArgs):
    """Option k is action `len(env.actions) + k`.

    It runs until it is undefined or the episode ends, and after each step it also stops with probability `beta`.
    """

    def __init__(self, env: gymnasium.Env, options: Options | Policy, beta: float = 0.025) -> None:
        RecordConstructorArgs.__init__(self, options=options, beta=beta, _disable_deepcopy=True)
        super().__init__(env)
        if not isinstance(env.unwrapped, TaskEnv):
            raise PodLogicError(f"options need an environment from make_env, not {env}")
        if not isinstance(options, (Options, Policy)):
            raise PodLogicError(f"expected options or a policy, as discover and load_options give, not {options!r}")
        if not 0 <= beta <= 1:
            raise PodLogicError(f"beta must be from 0 to 1, not {beta}")
        self._base = base = env.unwrapped
        self.beta = beta
        self.options = Options.of_policy(options) if isinstance(options, Policy) else options
        self._bind()
        self.action_space = gymnasium.spaces.Discrete(len(base.actions) + len(self.options))

    def _bind(self) -> None:
        self._bound = self.options.bind(self._base.task)
        self._remembered: dict[bytes, list[_Advice]] = {}

    def _advice(self) -> list[_Advice]:
        key = self._base.packed_state
        if key not in self._remembered:
            if len(self._remembered) * len(self._bound) > _MOST_REMEMBERED:
                self._remembered.clear()
            batch = self._base.batch()
            shares = [option.advise(batch) if len(batch.pairs) else np.zeros(0) for option in self._bound]
            self._remembered[key] = [(batch.actions[s > 0].tolist(), s[s > 0].cumsum().tolist()) for s in shares]
        return self._remembered[key]

    def action_masks(self) -> np.ndarray:
        """Whether each action is available, then whether each option is defined."""
        return np.array([*self._base.action_masks().tolist(), *(bool(actions) for actions, _ in self._advice())])

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, info | {"action_mask": self.action_masks().astype(np.int8)}

    def step(self, action: Any) -> Step:
        """The reward is the plain sum. `info` has `steps` and `discounted_reward`, for a learner that discounts."""
        if not self.action_space.contains(action):
            raise PodLogicError(f"an action must be a member of {self.action_space}, not {action!r}")
        option, discount = index(action) - len(self._base.actions), self._base.task.discount
        rewards: list[float] = []
        while True:
            observation, reward, terminated, truncated, info = self.env.step(self._next(option, action))
            rewards.append(float(reward))
            if option < 0 or terminated or truncated or not self._advice()[option][0]:
                break
            if self.np_random.random() < self.beta:
                break
        discounted = sum(each * (1 if discount is None else discount) ** step for step, each in enumerate(rewards))
        mask = self.action_masks().astype(np.int8)
        info |= {"action_mask": mask, "steps": len(rewards), "discounted_reward": discounted}
        return observation, sum(rewards), terminated, truncated, info

    def _next(self, option: int, action: Any) -> Any:
        if option < 0:
            return action
        actions, bounds = self._advice()[option]
        if not actions:
            return Refused(f"the option {self._bound[option].name}")
        return actions[bisect(bounds, self.np_random.random(), hi=len(actions) - 1)]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_bound", "_remembered")}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved)
        self._bind()
