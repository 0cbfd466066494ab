"""An object graph as a figure: a box for each object, and an arrow for each relation."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pod_logic.errors import LimitError
from pod_logic.figures import literal, new_figure
from pod_logic.interop.drawing.layout import arrange, route
from pod_logic.interop.drawing.palette import INK, colours, tint
from pod_logic.interop.drawing.text import wrapped
from pod_logic.language.types import Value, place_text, value_text
from pod_logic.model.facts import GOAL, Fact, facts_in
from pod_logic.model.state import State
from pod_logic.model.task import Task

if TYPE_CHECKING:
    from matplotlib.artist import Artist

MOST_OBJECTS = 300
# Sizes in inches, for monospaced text of 8 points.
_LETTER, _LINE, _PAD = 0.067, 0.145, 0.07
_LONGEST_LINE, _MOST_LINES, _MOST_NOTES = 32, 8, 4
_MOST_EDGE_LABELS = 100


class GraphPicture:
    """A figure of the objects and their fixed relations, laid out to suit all of `states`."""

    def __init__(self, task: Task, states: Sequence[State]) -> None:
        from matplotlib.lines import Line2D
        from matplotlib.patches import FancyBboxPatch

        self.task, world = task, task.world
        self._names = [name for name in world.objects if name not in world.scenery] or list(world.objects)
        if len(self._names) > MOST_OBJECTS:
            raise LimitError(f"{task.name} has {len(self._names):,} objects, and a picture holds {MOST_OBJECTS}")
        self._index = {name: index for index, name in enumerate(self._names)}
        self._fixed = self._facts([*world.static.items()]) + self._facts(task.evaluator.goal_tables.items(), GOAL)
        seen = [self._fixed + self._facts(state.tables.items()) for state in states]
        links = dict.fromkeys(_link(fact) for facts in seen for fact in facts if len(fact.objects) == 2)
        self._lanes: dict[frozenset[int], set[int]] = defaultdict(set)
        self._curves: dict[Fact, np.ndarray] = {}
        self._labels_edges = len(links) <= _MOST_EDGE_LABELS

        texts = [self._texts(facts) for facts in seen]
        boxes = [[[name, *each[name]] for each in texts] for name in self._names]
        widths = [_LETTER * max(len(_cut(line)) for lines in box for line in lines) + 2 * _PAD for box in boxes]
        self._sizes = np.array([widths, [_LINE * max(map(len, box)) + 2 * _PAD for box in boxes]]).T.reshape(-1, 2)
        edges = [(self._index[link.objects[0]], self._index[link.objects[1]]) for link in links]
        self._centres = arrange(self._sizes, edges)
        extent = (self._centres + self._sizes / 2).max(axis=0, initial=0.5)
        margin = max(0.4, (5 - extent[0]) / 2)
        width = extent[0] + 2 * margin
        self._note_letters = int((width - 0.3) / _LETTER)
        notes = _LINE * max(len(self._notes(facts)) for facts in seen)

        kinds = [self._kind(name) for name in self._names]
        classes = dict.fromkeys(kinds)
        relations = dict.fromkeys(link.label.removeprefix(GOAL) for link in links)
        fills, self._inks = colours(classes), colours(reversed(relations), first=1)
        handles = [Line2D([], [], ls="", marker="s", ms=9, color=tint(fills[k]), label=literal(k)) for k in classes]
        handles += [Line2D([], [], color=self._inks[name], label=literal(name)) for name in list(relations)[:24]]
        if any(link.label.startswith(GOAL) for link in links):
            handles.append(Line2D([], [], color=INK, ls="--", label="goal"))
        columns = int(width / (0.7 + 0.08 * max((len(str(each.get_label())) for each in handles), default=0))) or 1
        key = 0.25 + 0.22 * math.ceil(len(handles) / columns)

        # One unit of the axes is one inch, so that boxes and text keep their proportions.
        height = key + notes + extent[1] + 1.2
        self.figure = new_figure(width, height)
        self.figure.set_layout_engine("none")
        self.axes = axes = self.figure.add_axes((0, 0, 1, 1))
        bottom = -0.4 - notes - key
        axes.set(xlim=(-margin, width - margin), ylim=(bottom, bottom + height))
        axes.set_axis_off()
        self.figure.legend(handles=handles, loc="lower center", ncols=columns, frameon=False, fontsize=9)
        for name, kind, centre, size in zip(self._names, kinds, self._centres, self._sizes):
            colour = fills[kind]
            shape = "round,pad=0,rounding_size=0.06"
            axes.add_patch(
                FancyBboxPatch(centre - size / 2, size[0], size[1], shape, fc=tint(colour), ec=colour, zorder=2)
            )
            self._write(centre[0], centre[1] + size[1] / 2 - _PAD, [_cut(name)], ha="center", weight="bold")
        self._draw_edges(self._fixed, 0.55)

    def _kind(self, name: str) -> str:
        """An object's class. Untyped PDDL gives it as a static fact."""
        declared = self.task.world.objects[name][0]
        marks = (label for label, objects, _ in self._fixed if objects == (name,) and not label.startswith(GOAL))
        return next(marks, declared) if declared == "object" else declared

    def _facts(self, tables: Iterable, prefix: str = "") -> list[Fact]:
        return [each for each in facts_in(self.task, tables, prefix) if all(o in self._index for o in each.objects)]

    def _texts(self, facts: list[Fact]) -> dict[str, list[str]]:
        """The lines under each object's name."""
        lines: dict[str, list[str]] = {name: [] for name in self._names}
        for label, objects, value in facts:
            if len(objects) == 1:
                lines[objects[0]].append(_valued(label, value))
        return {name: _first(each, _MOST_LINES) for name, each in lines.items()}

    def _notes(self, facts: list[Fact]) -> list[str]:
        """Facts about no object or about more than two, which have no place in the drawing."""
        others = (fact for fact in reversed(facts) if len(fact.objects) not in (1, 2))
        texts = (_valued(place_text((label, objects)), value) for label, objects, value in others)
        return _first(wrapped(texts, width=self._note_letters), _MOST_NOTES)

    def _write(self, x: float, y: float, lines: Sequence[str], **style: Any) -> list["Artist"]:
        settings: dict[str, Any] = {"size": 8, "family": "monospace", "color": INK, "va": "center", "zorder": 4} | style
        return [self.axes.text(x, y - (n + 0.5) * _LINE, literal(line), **settings) for n, line in enumerate(lines)]

    def draw(self, state: State) -> list["Artist"]:
        """Add the attributes and the relations that can change, and return what was added."""
        changing = self._facts(state.tables.items())
        artists = self._draw_edges(changing, 1)
        for lines, centre, size in zip(self._texts(self._fixed + changing).values(), self._centres, self._sizes):
            x, y = centre[0] - size[0] / 2 + _PAD, centre[1] + size[1] / 2 - _PAD - _LINE
            artists += self._write(x, y, list(map(_cut, lines)))
        return artists + self._write(self.axes.get_xlim()[0] + 0.15, -0.4, self._notes(self._fixed + changing))

    def _draw_edges(self, facts: list[Fact], strength: float) -> list["Artist"]:
        from matplotlib.collections import LineCollection, PolyCollection

        curves, heads, inks, styles, labels = [], [], [], [], []
        for fact in (each for each in facts if len(each.objects) == 2):
            if len(curve := self._curve(fact)) < 2:
                continue
            along = (curve[-1] - curve[-2]) / np.hypot(*(curve[-1] - curve[-2]))
            across = np.array([-along[1], along[0]])
            curves.append(curve)
            heads.append([curve[-1], *(curve[-1] - 0.11 * along + side * across for side in (0.04, -0.04))])
            inks.append(self._inks.get(fact.label.removeprefix(GOAL), INK))
            styles.append("--" if fact.label.startswith(GOAL) else "-")
            if self._labels_edges and fact.value is not True:
                x, y = curve[len(curve) // 2]
                text = _cut(value_text(fact.value))
                box = {"fc": "white", "ec": "none", "pad": 0.6}
                labels += self._write(x, y + _LINE / 2, [text], ha="center", size=7, color=inks[-1], bbox=box)
        lines = LineCollection(curves, colors=inks, linestyles=styles or "-", linewidths=1.5 * strength, zorder=1)
        tips = PolyCollection(heads, facecolors=inks, linewidths=0, zorder=3)
        return [self.axes.add_collection(each, autolim=False) for each in (lines, tips)] + labels

    def _curve(self, fact: Fact) -> np.ndarray:
        """Points of an arrow, from the border of one box to the border of another."""
        if _link(fact) not in self._curves:
            source, target = (self._index[name] for name in fact.objects)
            lanes = self._lanes[frozenset((source, target))]
            self._curves[_link(fact)] = route(self._centres, self._sizes, source, target, lanes)
        return self._curves[_link(fact)]


def _link(fact: Fact) -> Fact:
    return fact._replace(value=True)


def _valued(label: str, value: Value) -> str:
    return label if value is True else f"{label}={value_text(value)}"


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 1]}…"


def _first(lines: list[str], most: int) -> list[str]:
    return lines if len(lines) <= most else [*lines[: most - 1], f"… {len(lines) - most + 1} more"]
