"""Mean learning curves, with confidence bands."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pod_logic.experiments.statistics import mean_and_margin
from pod_logic.figures import literal, new_figure, save_figure
from pod_logic.files import write_text

if TYPE_CHECKING:
    import pyarrow as pa
    from matplotlib.figure import Figure

_POINTS = 100
_LEGEND_ROWS = 16
# The first method is usually the baseline. The rest stay apart for colour-blind readers.
_COLOURS = ("#333333", "#0072b2", "#d55e00", "#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#8c6d31")
_DASHES = ("-", "--", ":", "-.")


def _stacked(runs: "pa.Table", name: str) -> np.ndarray:
    """[trial, point], as far as every trial went."""
    curves = [each.values.to_numpy() for each in runs[name]]
    shortest = min(map(len, curves))
    return np.array([curve[:shortest] for curve in curves])


def _sampled(length: int) -> np.ndarray:
    return np.unique(np.linspace(0, length, _POINTS + 1).astype(int))[1:] - 1


def _curves(runs: "pa.Table") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions along the axis, and each trial's cumulative reward and cumulative steps there."""
    if runs["steps"].null_count:
        steps, rewards = _stacked(runs, "time_step"), _stacked(runs, "cumulative_reward")
        x = steps[0]
    else:
        steps, rewards = _stacked(runs, "steps").cumsum(axis=1), _stacked(runs, "reward").cumsum(axis=1)
        x = np.arange(1, steps.shape[1] + 1)
    points = _sampled(len(x))
    return x[points], rewards[:, points], steps[:, points]


def _band(axes: Any, x: np.ndarray, samples: np.ndarray, style: dict[str, Any], floor: float = -np.inf) -> Any:
    mean, margin = mean_and_margin(samples)
    axes.fill_between(x, np.maximum(mean - margin, floor), mean + margin, color=style["color"], alpha=0.13, linewidth=0)
    return axes.plot(x, mean, linewidth=1.5, **style)[0]


def curves_figure(title: str, methods: Mapping[str, "pa.Table"], order: Sequence[str]) -> "Figure":
    """Cumulative reward, as the papers draw it, beside a view that sets the methods apart. `order` gives colours."""
    from matplotlib.ticker import EngFormatter

    columns = math.ceil(len(methods) / _LEGEND_ROWS)
    figure = new_figure(9 + columns * (0.8 + 0.07 * min(60, max(map(len, methods)))), 3.9)
    total, detail = figure.subplots(1, 2)
    first = next(iter(methods))
    by_step = {method: bool(runs["steps"].null_count) for method, runs in methods.items()}
    curves = {method: _curves(runs) for method, runs in methods.items()}
    lines = []
    for method, (x, rewards, steps) in curves.items():
        turn, colour = divmod(order.index(method), len(_COLOURS))
        style = {"color": _COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}
        # Where budgets of both kinds meet, steps are the axis that they share.
        along = steps.mean(axis=0) if any(by_step.values()) else x
        lines.append(_band(total, np.append(0, along), np.pad(rewards, ((0, 0), (1, 0))), style))
        if not any(by_step.values()):
            lengths = np.diff(steps, prepend=0) / np.diff(x, prepend=0)
            _band(detail, x, lengths, style, floor=lengths.min())
        else:
            _, base_rewards, base_steps = curves[first]
            shared = along <= base_steps[:, -1].min()
            base = np.array([np.interp(along, [0, *s], [0, *r]) for s, r in zip(base_steps, base_rewards)])
            _band(detail, along[shared], (rewards - base)[:, shared], style)

    unit = "time steps" if any(by_step.values()) else "episodes"
    total.set(xlabel=unit, ylabel="cumulative reward")
    if any(by_step.values()):
        detail.set(xlabel=unit, ylabel=literal(f"lead over {first[:40]}"))
    else:
        detail.set(xlabel=unit, ylabel="steps per episode", yscale="log")
    for axis in (total.xaxis, total.yaxis, detail.xaxis, *[detail.yaxis] * any(by_step.values())):
        axis.set_major_formatter(EngFormatter(sep="") if np.abs(axis.get_data_interval()).max() >= 1e4 else "{x:g}")
    for axes in (total, detail):
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.margins(x=0)
    labels = [literal(method if len(method) <= 60 else f"{method[:28]}…{method[-30:]}") for method in methods]
    figure.legend(lines, labels, loc="outside right center", frameon=False, fontsize=9, ncols=columns)
    trials = len(methods[first])
    figure.suptitle(literal(title) + (f": mean of {trials} trials, with 95% bands" if trials > 1 else ""), fontsize=11)
    return figure


def save_both(figure: "Figure", stem: Path) -> str:
    """Write a PNG and an SVG file, and give the SVG. The same results give the same bytes."""
    from matplotlib import rc_context

    svg = io.StringIO()
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "pod-logic", "svg.fonttype": "none"}):
        # The bundled font lacks many scripts. The SVG keeps its text as text, so a browser still shows them.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        save_figure(figure, f"{stem}.png")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    write_text(f"{stem}.svg", svg.getvalue())
    return svg.getvalue()
