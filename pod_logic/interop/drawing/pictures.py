"""Chooses between a map and an object graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pod_logic.figures import literal
from pod_logic.interop.drawing.board import has_map
from pod_logic.interop.drawing.maps import MapPicture
from pod_logic.model.state import State
from pod_logic.model.task import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pod_logic.interop.drawing.graphs import GraphPicture


def picture_of(task: Task, states: Sequence[State], graph: bool = False) -> "MapPicture | GraphPicture":
    from pod_logic.interop.drawing.graphs import GraphPicture

    return MapPicture(task) if has_map(task) and not graph else GraphPicture(task, states)


def state_figure(task: Task, state: State, graph: bool = False) -> "Figure":
    """The state on its map or, with `graph` or without a map, as an object graph."""
    picture = picture_of(task, [state], graph)
    picture.draw(state)
    picture.figure.suptitle(literal(f"{task.name} ({task.domain.name})"), size=11)
    return picture.figure
