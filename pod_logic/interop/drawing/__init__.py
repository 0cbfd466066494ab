"""Pictures of states, for the terminal and for files."""

from pod_logic.interop.drawing.board import has_map as has_map
from pod_logic.interop.drawing.board import map_rows as map_rows
from pod_logic.interop.drawing.maps import map_figure as map_figure
from pod_logic.interop.drawing.pictures import state_figure as state_figure
