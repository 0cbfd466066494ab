"""Portable PolicyBlocks: the power merge over all pairs and triples (Topin et al., 2015, Algorithm 2)."""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random

import numpy as np

from pod_logic.discovery import kernels
from pod_logic.discovery.mappings import Fit, MappingSearch, frame_of
from pod_logic.discovery.settings import DiscoverySettings
from pod_logic.discovery.tables import TableOption
from pod_logic.policies.matching import Frame, Matcher, Rows
from pod_logic.policies.policy import Policy, starts_of
from pod_logic.policies.protocol import Option
from pod_logic.policies.statics import statics_of
from pod_logic.progress import track
from pod_logic.solving.graph import ranges


def ppb(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    exhaustive = settings.search == "exhaustive"
    blocks = PowerMerge(sources, exhaustive=exhaustive).blocks(settings.count or 1)
    return [
        TableOption(f"block-{n}", block, exhaustive=exhaustive, seed=settings.seed)
        for n, (block, _) in enumerate(blocks, 1)
    ]


def rpb(sources: Sequence[Policy], settings: DiscoverySettings) -> list[Option]:
    blocks = PowerMerge(sources, Random(settings.seed)).blocks(settings.count or 1)
    return [
        TableOption(f"block-{n}", block, grounding="random", seed=settings.seed)
        for n, (block, _) in enumerate(blocks, 1)
    ]


class PowerMerge:
    """Works out once which rows of each source reproduce which rows of every other, after abstraction and grounding.

    A merge is then the image of some rows under those links, and a score is the size of an image. Rows are numbered
    across all sources.
    """

    def __init__(self, sources: Sequence[Policy], rng: Random | None = None, exhaustive: bool = False) -> None:
        # Largest first, the order in which they are merged.
        self._sources = sorted(sources, key=lambda source: -len(source.objects))
        self._rng = rng
        self._exhaustive = exhaustive
        self._offsets = starts_of(np.array([len(source) for source in self._sources])).tolist()
        total = self._offsets[-1]
        self._rows = cache(self._rows_of)
        self._links = []
        with track("Comparing sources", len(sources)) as advance:
            for number in range(len(sources)):
                self._links.append(self._links_from(number))
                advance(number + 1)
        self._remaining = np.ones(total, dtype=bool)
        self._stamps, self._out = np.zeros(total + 1, dtype=np.int32), np.empty(total, dtype=np.int32)

    def _rows_of(self, number: int, ignored: frozenset[str]) -> Rows:
        return Rows(self._sources[number], frame_of(self._sources[number], ignored))

    def _pinned_rows(self, number: int, mapping: dict[str, str]) -> Rows:
        """A source's rows, with each image of one fixed mapping coloured by the object that maps to it."""
        source = self._sources[number]
        return Rows(source, Frame(source.task, source.columns, {image: name for name, image in mapping.items()}))

    def _links_from(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        source = self._sources[number]
        search = MappingSearch(source, self._rng)
        prepared: dict[object, tuple[Matcher, np.ndarray, np.ndarray]] = {}
        fits: dict[object, Fit] = {}
        own, theirs = [np.arange(len(source))], [np.arange(len(source)) + self._offsets[number]]
        for index, other in enumerate(self._sources):
            if index == number:
                continue
            # Sources that differ only in their objects' names need one mapping search between them.
            statics = statics_of(other.task)
            related = self._rng or any(len(fact.objects) > 1 for fact in statics.facts)
            shape = index if related else tuple(sorted(statics.colours(other.objects).values()))
            if shape not in fits:
                fits[shape] = search.fit(other.task, other.objects, self._exhaustive)
            abstraction, ignored, mapping = fits[shape]
            key = abstraction.objects, ignored
            if key not in prepared:
                table, images = abstraction.policy(), abstraction.images()
                names = {name: name for name in table.objects}
                frame = Frame(table.task, table.columns, names) if self._rng else frame_of(table, ignored)
                members = np.argsort(images, kind="stable")[np.count_nonzero(images < 0) :]
                prepared[key] = (
                    Matcher(table, frame),
                    members,
                    starts_of(np.bincount(images[members], minlength=len(table))),
                )
            matcher, members, starts = prepared[key]
            others = self._pinned_rows(index, mapping) if self._rng else self._rows(index, ignored)
            reproduced, rows = others.reproduced_by(matcher).T
            counts = np.diff(starts)[rows]
            own.append(members[ranges(starts[rows], counts)])
            theirs.append(np.repeat(reproduced, counts) + self._offsets[index])
        rows = np.concatenate(own)
        starts = starts_of(np.bincount(rows, minlength=len(source)))
        return starts, np.concatenate(theirs)[np.argsort(rows, kind="stable")].astype(np.int32)

    def _image(self, number: int, rows: np.ndarray, within: int | None = None) -> np.ndarray:
        """The remaining rows, of one source or all, that these rows reproduce. Valid until the next call."""
        low, high = (0, self._offsets[-1]) if within is None else self._offsets[within : within + 2]
        return self._out[
            : kernels.image(rows, *self._links[number], low, high, self._remaining, self._stamps, self._out)
        ]

    def _merged(self, number: int, rows: np.ndarray, into: int) -> np.ndarray:
        return self._image(number, rows, into) - self._offsets[into]

    def _candidates(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each merge, as rows of the smallest source in it."""
        count = len(self._sources)
        for first in range(count):
            rows = np.flatnonzero(self._remaining[self._offsets[first] : self._offsets[first + 1]]).astype(np.int32)
            if count == 1:
                yield first, rows
            for second in range(first + 1, count):
                pair = self._merged(first, rows, second)
                yield second, pair
                for third in range(second + 1, count if len(pair) else 0):
                    yield third, self._merged(second, pair, third)

    def blocks(self, count: int) -> list[tuple[Policy, int]]:
        """Up to `count` merges with their scores: the number of source rows that each subtracts."""
        found: list[tuple[Policy, int]] = []
        while len(found) < count:
            scored = ((len(self._image(number, rows)), number, rows) for number, rows in self._candidates())
            score, number, rows = max(scored, key=lambda candidate: candidate[0])
            if not score:
                break
            found.append((self._sources[number].take(np.sort(rows)), score))
            self._remaining[self._image(number, rows)] = False
        return found
