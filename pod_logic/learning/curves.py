"""Learning curves."""

from collections.abc import Mapping

import numpy as np

from pod_logic.figures import literal, new_figure, save_figure
from pod_logic.files import PathLike
from pod_logic.learning.result import LearningResult

_POINTS = 200


def plot_curves(results: Mapping[str, LearningResult], title: str, path: PathLike) -> None:
    """Cumulative reward, beside the length of episodes or, on a budget of steps, the reward for each step."""
    figure = new_figure(10, 4)
    total, rate = figure.subplots(1, 2)
    by_steps = all(result.settings.episodes is None for result in results.values())
    for name, result in results.items():
        if by_steps:
            x, cumulative = result.time_steps, result.cumulative_rewards
            amounts = cumulative
        else:
            x = np.unique(np.linspace(0, len(result.steps), _POINTS + 1).astype(int))[1:]
            x = x[x > 0]
            cumulative, amounts = np.cumsum(result.rewards)[x - 1], np.cumsum(result.steps)[x - 1]
        total.plot(x, cumulative, label=literal(name))
        rate.plot(x, np.diff(amounts, prepend=0) / np.diff(x, prepend=0))
    unit = "time steps" if by_steps else "episodes"
    total.set(xlabel=unit, ylabel="cumulative reward")
    rate.set(
        xlabel=unit,
        ylabel="reward per step" if by_steps else "steps per episode",
        yscale="linear" if by_steps else "log",
    )
    total.legend(frameon=False)
    for axes in (total, rate):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.suptitle(literal(title))
    save_figure(figure, path)
