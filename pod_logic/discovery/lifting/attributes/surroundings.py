"""Terms for what lies near an object, and between two."""

from collections.abc import Iterator, Sequence
from itertools import product

from pod_logic.discovery.lifting.attributes.cast import Cast, Subject
from pod_logic.discovery.lifting.attributes.terms import PLACE, RELATIVE, Term
from pod_logic.discovery.lifting.building import all_of, op, over, read, shifted, variable
from pod_logic.language.syntax import Call, Expr
from pod_logic.language.types import INT, Int, Objects


class _Kind:
    """The objects of a class, or only its pending ones, as things on a map."""

    def __init__(self, cast: Cast, name: str, axes: Sequence[str], only_pending: bool) -> None:
        self._cast, self._axes = cast, axes
        self._label = cast.pending[name] if only_pending else name
        self._parameter, self._it = variable("?it", name)
        self._tests = [cast.is_pending(name, self._it)] if only_pending else []
        self._coordinates = [variable(f"?{axis}", INT) for axis in axes]

    def _placed(self, orders: Sequence[str]) -> Expr:
        compared = zip(orders, self._axes, self._coordinates)
        return all_of([*(op(order, read(axis, self._it), at) for order, axis, (_, at) in compared), *self._tests])

    def at(self, point: Sequence[Expr]) -> Expr:
        body = over("exists", self._parameter, self._placed("=="))
        parameters = [each for each, _ in self._coordinates]
        return Call(self._cast.glossary.define(f"{self._label}-at", parameters, body), tuple(point))

    def _before(self, along: int, point: Sequence[Expr]) -> Expr:
        """How many lie before a point, on the line through it along one axis."""
        body = over("count", self._parameter, self._placed(["<" if n == along else "=" for n in range(len(point))]))
        name, parameters = f"{self._label}-count-before-{self._axes[along]}", [each for each, _ in self._coordinates]
        return Call(self._cast.glossary.define(name, parameters, body, INT), tuple(point))

    def clear(self, along: int, start: Sequence[Expr], end: Expr) -> Expr:
        """None lies on the straight line from a point to another value of one coordinate."""
        parameter, last = variable(f"?to-{self._axes[along]}", INT)
        first: list[Expr] = [each for _, each in self._coordinates]
        ends = [first, [last if n == along else each for n, each in enumerate(first)]]
        # Two counts, each over a point, compile to small tables. One test over the whole line would not.
        same = op("=", *(self._before(along, point) for point in ends))
        body = all_of([same, *(op("not", self.at(point)) for point in ends)])
        parameters = [*(each for each, _ in self._coordinates), parameter]
        name = self._cast.glossary.define(f"no-{self._label}-along-{self._axes[along]}", parameters, body)
        return Call(name, (*start, end))


def surroundings(cast: Cast, own: Sequence[Subject]) -> Iterator[Term]:
    agent = cast.agent
    if agent is None:
        return
    for name in cast.crowds:
        if not (axes := cast.axes(agent.type, Objects((name,)))):
            continue
        kind, here = _Kind(cast, name, axes, name in cast.pending), [read(axis, agent.term) for axis in axes]
        is_scenery = not cast.changing(name)
        yield from _near(kind, here, 1 if is_scenery or name in cast.pending else 2, _headings(cast, agent))
        for other in (each for each in (*cast.subjects, *own) if each != agent and cast.axes(each.type) == axes):
            there = [read(axis, other.term) for axis in axes]
            if other in own and set(axes) & set(cast.changing(str(other.type))):
                yield from (term._replace(appeal=PLACE) for term in _near(kind, there, 1, []))
            if is_scenery:
                yield from _paths(kind, here, there)
                for point in _destinations(cast, other, axes):
                    yield from _paths(kind, here, point)


def _destinations(cast: Cast, subject: Subject, axes: Sequence[str]) -> Iterator[list[Expr]]:
    """Runs of other attributes that have the ranges of the coordinates, and so may name a place."""
    types = cast.attributes(subject.type)
    names = [name for name in types if name not in axes and types[name] in [types[axis] for axis in axes]]
    for run in zip(*(names[n :: len(axes)] for n in range(len(axes)))):
        yield [read(name, subject.term) for name in run]


def _paths(kind: _Kind, here: Sequence[Expr], there: Sequence[Expr]) -> Iterator[Term]:
    """Each leg of the paths that go all the way along one axis, and then along the other."""
    for along in range(len(here)):
        yield Term(kind.clear(along, here, there[along]), RELATIVE)
        if len(here) > 1:
            corner = [there[n] if n == along else each for n, each in enumerate(here)]
            yield Term(kind.clear(1 - along, corner, there[1 - along]), RELATIVE)


def _headings(cast: Cast, agent: Subject) -> list[Expr]:
    """Attributes that can serve as a direction."""
    return [read(name, agent.term) for name, type in cast.attributes(agent.type).items() if type == Int(-1, 1)]


def _near(kind: _Kind, point: Sequence[Expr], radius: int, headings: Sequence[Expr]) -> Iterator[Term]:
    for unit in (None, *headings):
        for offsets in product(range(-radius, radius + 1), repeat=len(point)):
            moved = [shifted(each, by, None if n else unit) for n, (each, by) in enumerate(zip(point, offsets))]
            yield Term(kind.at(moved), RELATIVE * 0.97 ** max(0, sum(map(abs, offsets)) - 1))
