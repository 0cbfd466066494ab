"""Follows options or a policy with no learning and no search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any

from pod_logic.model.state import Action, State
from pod_logic.model.task import Task
from pod_logic.policies.protocol import BoundOption
from pod_logic.progress import track

DEFAULT_MAX_STEPS = 100_000
_ENDLESS_STEPS = 1000


@dataclass(repr=False)
class Episode:
    task: Task
    seed: int
    # Where it ended.
    state: State
    plan: list[Action] = field(default_factory=list)
    total_reward: float = 0.0
    reached_goal: bool = False
    # Why it stopped short, if it did.
    failure: str | None = None

    @property
    def steps(self) -> int:
        return len(self.plan)

    def replay(self) -> Iterator[State]:
        """The initial state, then the state after each action. They are not kept, since a long run has large ones."""
        dice = _Dice(self.seed)
        yield (state := self.task.sample_initial(dice))
        for action in self.plan:
            yield (state := self.task.sample(state, action, dice)[0])

    @cached_property
    def states(self) -> list[State]:
        return list(self.replay())

    def summary(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("reached_goal", "steps", "total_reward", "failure")}

    def __repr__(self) -> str:
        return f"<Episode: {self.summary()}>"


class _Dice:
    """A random source that notes whether it was used."""

    def __init__(self, seed: int) -> None:
        self.generator = Random(seed)
        self.rolls = 0

    def random(self) -> float:
        self.rolls += 1
        return self.generator.random()


def follow(task: Task, options: Sequence[BoundOption], seed: int = 0, max_steps: int | None = None) -> Episode:
    """In each state, the first option that is defined there acts."""
    # Options draw from a stream of their own, so that a replay meets the same outcomes.
    dice, choosing = _Dice(seed), Random(f"options {seed}")
    has_goal = task.world.settings.goal is not None
    max_steps = max_steps or (DEFAULT_MAX_STEPS if has_goal else _ENDLESS_STEPS)
    episode = Episode(task, seed, task.sample_initial(dice))
    # The step of each state, by its hash, since chance last had a say. Meeting one again is then a loop for ever.
    seen: dict[int, int] = {}
    with track(f"Running on {task.name}") as advance:
        while not task.is_goal(state := episode.state):
            if episode.steps >= max_steps:
                episode.failure = f"the goal was not reached in {max_steps:,} steps" if has_goal else None
                return episode
            if has_goal:
                earlier, seen[key] = seen.get(key := hash(state)), episode.steps
                if earlier is not None and next(islice(episode.replay(), earlier, None)) == state:
                    episode.failure = f"it loops: step {episode.steps} returns to the state of step {earlier}"
                    return episode
            advice = next(filter(None, (option.distribution(state) for option in options)), None)
            if advice is None:
                ended = task.is_terminal(state)
                cause = "it is in a dead end" if ended else "it is stuck: no option gives an action"
                episode.failure = f"{cause} after {episode.steps} step(s)" if has_goal or not ended else None
                return episode
            rolls = dice.rolls
            action = choosing.choices(list(advice), list(advice.values()))[0]
            episode.state, reward = task.sample(state, action, dice)
            if len(advice) > 1 or dice.rolls != rolls:
                seen.clear()
            episode.plan.append(action)
            episode.total_reward += reward
            advance(episode.steps)
    episode.reached_goal = True
    return episode
