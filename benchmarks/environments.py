"""Environment steps beside Gymnasium's Taxi-v4, in CPU time."""

import time

import gymnasium
import numpy as np
from harness import report

import pod_logic as pod

TAXI = "taxi-dietterich/five-by-five"


def steps_per_second(env, steps):
    """Random actions, resets included."""
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    env.reset(seed=0)
    start = time.process_time()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.process_time() - start)


def vector_steps_per_second(env, batches):
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(batches, env.num_envs))
    env.reset(seed=0)
    env.step(actions[0])
    start = time.process_time()
    for batch in actions:
        env.step(batch)
    return actions.size / (time.process_time() - start)


def side_by_side(what, ours, theirs, **target):
    rounds = [(steps_per_second(ours, 100_000), steps_per_second(theirs, 30_000)) for _ in range(5)]
    fast, slow = np.max(rounds, axis=0)
    report(what, fast / slow, "x", detail=f"{fast:,.0f} and {slow:,.0f} steps/s", **target)


def main():
    ours, theirs = pod.make_env(TAXI, max_episode_steps=200), gymnasium.make("Taxi-v4")
    side_by_side("make_env beside Taxi-v4", ours, theirs, at_least=2)
    side_by_side("make_env beside Taxi-v4 without its wrappers", ours, theirs.unwrapped, at_least=2)
    made = gymnasium.make("PodLogic-v0", problem=TAXI, max_episode_steps=200)
    side_by_side("gymnasium.make beside Taxi-v4", made, theirs, at_least=2)
    side_by_side("make_env beside FrozenLake-v1", pod.make_env("frozen-lake/lake-4"), gymnasium.make("FrozenLake-v1"))
    for problem in ("taxi/city-7", "taxi/city:passengers=40"):
        report(f"One environment, {problem}, from cold", steps_per_second(pod.make_env(problem), 200_000), "steps/s")
    for problem, count, target in (
        (TAXI, 1024, 5),
        (TAXI, 256, None),
        (TAXI, 16, None),
        ("frozen-lake/lake-8", 1024, 5),
        ("reservoir/river-4", 1024, 5),
        ("taxi/city-7", 1024, 5),
        ("taxi/city:passengers=40", 1024, None),
    ):
        speed = vector_steps_per_second(pod.make_env(problem, num_envs=count, max_episode_steps=200), 2000)
        report(f"{count} environments, {problem}", speed / 1e6, "M steps/s", at_least=target)


if __name__ == "__main__":
    main()
