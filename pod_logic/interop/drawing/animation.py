"""Many states of one task as pixels: frames for an environment, and GIF files."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from pod_logic.figures import literal
from pod_logic.files import PathLike, replacing
from pod_logic.interop.drawing.pictures import picture_of
from pod_logic.model.state import State
from pod_logic.model.task import Task
from pod_logic.progress import track

if TYPE_CHECKING:
    from PIL.Image import Image

    from pod_logic.learning.following import Episode

MOST_FRAMES = 200
_DPI, _MOST_PIXELS = 80, 1000
_FRAME_MS, _FASTEST_MS, _PAUSE_MS, _FILM_MS = 500, 80, 1500, 12_000
_SAMPLED_STEPS = 100


class Camera:
    """Draws what is fixed once, and then for each frame only what can change."""

    def __init__(self, task: Task, states: Sequence[State] = ()) -> None:
        """A graph is laid out to suit `states`, or else those of a random walk."""
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        self._picture = picture_of(task, states or _random_walk(task))
        figure = self._picture.figure
        figure.set_dpi(min(_DPI, _MOST_PIXELS / max(figure.get_size_inches())))
        self._caption = figure.suptitle(" ", size=11)
        self._canvas = FigureCanvasAgg(figure)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)

    def frame(self, state: State, caption: str = "") -> np.ndarray:
        """[row, column, (red, green, blue)]"""
        figure = self._picture.figure
        self._canvas.restore_region(self._background)
        for artist in self._picture.draw(state):
            figure.draw_artist(artist)
            artist.remove()
        self._caption.set_text(literal(caption))
        figure.draw_artist(self._caption)
        return np.asarray(self._canvas.buffer_rgba())[..., :3].copy()


def _random_walk(task: Task) -> list[State]:
    rng = Random(0)
    states = [task.sample_initial(rng)]
    while not task.problem.rows and len(states) < _SAMPLED_STEPS and (actions := task.actions(states[-1])):
        states.append(task.sample(states[-1], rng.choice(actions), rng)[0])
    return states


def save_gif(episode: "Episode", path: PathLike) -> int:
    """Animate an episode, and return the number of frames. A long episode is shown at evenly spaced steps."""
    from PIL.Image import Dither, Quantize, fromarray

    task, plan = episode.task, episode.plan
    steps = np.linspace(0, len(plan), min(len(plan) + 1, MOST_FRAMES)).round().astype(int).tolist()
    wanted = set(steps)
    states = {step: state for step, state in enumerate(episode.replay()) if step in wanted}
    camera = Camera(task, list(states.values()))

    def frame(step: int) -> np.ndarray:
        ending = ", goal" if task.is_goal(states[step]) else ""
        caption = f"step {step:,} of {len(plan):,}: {plan[step - 1]}{ending}" if step else task.name
        return camera.frame(states[step], caption)

    # One palette for all the frames keeps colours steady, and lets the file hold only what changes.
    palette = fromarray(np.vstack([frame(step) for step in steps[:: len(steps) // 4 + 1]])).quantize(
        255, Quantize.MAXCOVERAGE
    )
    images: list[Image] = []
    with track("Drawing frames", len(steps)) as advance:
        for step in steps:
            images.append(fromarray(frame(step)).quantize(palette=palette, dither=Dither.NONE))
            advance(len(images))
    durations = [max(_FASTEST_MS, min(_FRAME_MS, _FILM_MS // len(steps)))] * (len(steps) - 1) + [_PAUSE_MS]
    with replacing(path) as scratch:
        images[0].save(
            scratch, format="gif", save_all=True, append_images=images[1:], duration=durations, loop=0, optimize=False
        )
    return len(steps)
