"""Places boxes so that linked ones are near each other and none overlap, and leads arrows between them."""

from collections.abc import Sequence

import numpy as np

# In inches: the usual length of an arrow, and the least space between two boxes.
_ARROW, _GAP = 0.7, 0.4
_LANES = (0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5)


def arrange(sizes: np.ndarray, edges: Sequence[tuple[int, int]]) -> np.ndarray:
    """The centre of each box, given its width and height. The drawing's bottom left corner is (0, 0)."""
    import networkx as nx

    graph = nx.empty_graph(len(sizes))
    graph.add_edges_from(edges)
    groups = sorted(map(sorted, nx.connected_components(graph)), key=len, reverse=True)
    centres = np.zeros_like(sizes)
    for group in groups:
        if len(group) > 1:
            found = nx.kamada_kawai_layout(graph.subgraph(group))
            centres[group] = np.array([found[node] for node in group])
            lengths = [np.hypot(*(centres[a] - centres[b])) for a, b in graph.edges(group) if a != b]
            wanted = _ARROW + sizes[group].max(axis=1).mean()
            centres[group] = _separated(_levelled(centres[group]) * wanted / np.median(lengths), sizes[group])
        centres[group] -= (centres[group] - sizes[group] / 2).min(axis=0)

    # Separate groups fill rows, from the top.
    extents = [(centres[group] + sizes[group] / 2).max(axis=0) + _GAP for group in groups]
    width = max([np.sqrt(1.6 * sum(w * h for w, h in extents)), *(w for w, _ in extents)])
    x = top = bottom = 0.0
    for group, (w, h) in zip(groups, extents):
        if x + w > width:
            x, top = 0.0, bottom
        centres[group] += x, top - h
        x, bottom = x + w, min(bottom, top - h)
    return centres - (centres - sizes / 2).min(axis=0, initial=np.inf)


def _levelled(points: np.ndarray) -> np.ndarray:
    """The points, turned so that they spread most from left to right."""
    centred = points - points.mean(axis=0)
    return centred @ np.linalg.svd(centred)[2].T


def _separated(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Push overlapping boxes apart, spreading the whole drawing a little whenever that is not enough."""
    needed = (sizes[:, None] + sizes) / 2 + _GAP
    # Boxes at the very same point would have no direction to move in.
    points = points + np.random.default_rng(0).normal(scale=1e-3, size=points.shape)
    while True:
        offsets = points[:, None] - points
        apart = np.abs(offsets / needed).max(axis=2)
        np.fill_diagonal(apart, 1)
        if apart.min() > 0.95:
            return points
        pushes = offsets * (1 / np.clip(apart, 1e-9, 1) - 1)[..., None]
        points = (points + 0.3 * pushes.sum(axis=1)) * 1.003


def route(centres: np.ndarray, sizes: np.ndarray, source: int, target: int, taken: set[int]) -> np.ndarray:
    """Points of an arrow. It takes the straightest lane between two boxes that is free and crosses no third box."""
    start, end, t = centres[source], centres[target], np.linspace(0, 1, 120)[:, None]
    if source == target:
        turn = 2 * np.pi * t + 1.25 * np.pi
        points = start + sizes[source] / 2 + (0.13 + 0.06 * len(taken)) * np.hstack([np.cos(turn), np.sin(turn)])
        taken.add(len(taken))
    else:
        normal = (end - start)[::-1] * [-1, 1] / np.hypot(*(end - start)) * (1 if source < target else -1)
        others = np.delete(np.hstack([centres, sizes / 2 + 0.05]), [source, target], axis=0)
        tried = []
        for lane in [lane for lane in _LANES if lane not in taken] or [0]:
            points = start + t * (end - start) + 4 * t * (1 - t) * 0.17 * lane * normal
            crossed = (np.abs(points[::4, None] - others[:, :2]) < others[:, 2:]).all(axis=2).any(axis=0).sum()
            tried.append((crossed, lane, points))
            if not crossed:
                break
        _, lane, points = min(tried, key=lambda each: each[0])
        taken.add(lane)
    outside = [(np.abs(points - centres[each]) > sizes[each] / 2).any(axis=1) for each in (source, target)]
    visible: np.ndarray = points[outside[0] & outside[1]]
    return visible
