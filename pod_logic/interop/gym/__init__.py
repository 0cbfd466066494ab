"""Tasks as Gymnasium environments. Importing this package registers `PodLogic-v0`."""

from dataclasses import replace
from typing import Any

from pod_logic.errors import PodLogicError

try:
    import gymnasium
except ModuleNotFoundError:
    raise PodLogicError('environments need Gymnasium; install it with: pip install ".[gym]"') from None

from pod_logic.discovery.options import Options
from pod_logic.interop.gym.common import Problem
from pod_logic.interop.gym.options import WithOptions as WithOptions
from pod_logic.interop.gym.single import TaskEnv as TaskEnv
from pod_logic.interop.gym.vector import TaskVectorEnv as TaskVectorEnv
from pod_logic.policies.policy import Policy
from pod_logic.solving.discounting import DEFAULT_MAX_STEPS

ENV_ID = "PodLogic-v0"

gymnasium.register(
    ENV_ID,
    entry_point=f"{__name__}:TaskEnv",
    vector_entry_point=f"{__name__}:TaskVectorEnv",
    max_episode_steps=DEFAULT_MAX_STEPS,
)


def make_env(
    problem: Problem,
    *,
    options: Options | Policy | None = None,
    num_envs: int | None = None,
    max_episode_steps: int | None = DEFAULT_MAX_STEPS,
    **settings: Any,
) -> Any:
    """A Gymnasium environment for a task, a problem file or a bundled name.

    `options` become further actions. With `num_envs` it is a vector environment. `settings` are `render_mode`,
    `unavailable`, `unavailable_reward` and `dead_end_reward`.
    """
    if num_envs is not None:
        if options is not None:
            raise PodLogicError("options last for several steps, so they need a single environment, not num_envs")
        return TaskVectorEnv(problem, num_envs=num_envs, max_episode_steps=max_episode_steps, **settings)
    env = TaskEnv(problem, max_episode_steps=max_episode_steps, **settings)
    # What gymnasium.make would record, without the wrappers that would take most of a step's time.
    env.spec = replace(
        gymnasium.spec(ENV_ID), max_episode_steps=max_episode_steps, kwargs={"problem": env.task, **settings}
    )
    return env if options is None else WithOptions(env, options)
