"""Least fixed points of recursive derived predicates."""

from collections import defaultdict
from typing import TYPE_CHECKING

from pod_logic.language.syntax import Call, Read
from pod_logic.model.state import Args, State, Table

if TYPE_CHECKING:
    from pod_logic.model.evaluator import Evaluator

# A predicate with its arguments, or with None for all of its atoms.
_Atom = tuple[str, Args | None]


class Unfinished(State):
    """A state in which a fixed point is growing. It notes which atoms a body looks at."""

    __slots__ = ("asked",)

    def __init__(self, state: State) -> None:
        super().__init__(state.tables)
        self.asked: list[_Atom] = []


class Stratum:
    """Predicates that depend on each other."""

    def __init__(self, evaluator: "Evaluator", names: tuple[str, ...]) -> None:
        self._evaluator = evaluator
        self._definitions = {name: evaluator.domain.derived[name] for name in names}
        read = {node.name for node in evaluator.domain.reach(Call(names[0], ())) if isinstance(node, Read)}
        self._inputs = sorted(read & evaluator.world.written.keys())
        self._is_unary = all(
            len(each.parameters) == 1 and evaluator.is_safe(each.body) for each in self._definitions.values()
        )
        self._last: tuple[list[Table], dict[str, Table]] | None = None

    def tables(self, state: State) -> dict[str, Table]:
        """The true atoms of each predicate. A step that leaves the inputs alone keeps the last answer."""
        inputs, last = [state.tables[name] for name in self._inputs], self._last
        if last is None or last[0] != inputs:
            tables = {name: Table({}) for name in self._definitions}
            scratch = Unfinished(state)
            scratch.derived.update(((self._evaluator, name), table) for name, table in tables.items())
            (self._by_atoms if self._is_unary else self._by_rounds)(tables, scratch)
            last = self._last = inputs, tables
        return last[1]

    def _by_rounds(self, tables: dict[str, Table], state: Unfinished) -> None:
        fresh: list[tuple[str, Args]] | None = None
        while fresh != []:
            joins = ((name, self._evaluator.join(d.parameters, d.body)) for name, d in self._definitions.items())
            fresh = [(name, args) for name, join in joins for args in join.tuples(state, {})]
            fresh = [(name, args) for name, args in fresh if args not in tables[name].rows]
            for name, args in fresh:
                tables[name].grow(args)
            state.asked.clear()

    def _by_atoms(self, tables: dict[str, Table], state: Unfinished) -> None:
        """Try a false atom again only when one that it looked at becomes true, so that a long chain takes one pass."""
        evaluator = self._evaluator
        bodies = {name: (d.parameters[0], evaluator.function(d.body)) for name, d in self._definitions.items()}
        pending = {(name, (v,)): None for name, (each, _) in bodies.items() for v in evaluator.world.ranks(each.type)}
        waiting: dict[_Atom, dict[tuple[str, Args], None]] = defaultdict(dict)
        while pending:
            current, pending = pending, {}
            for name, args in current:
                if args in tables[name].rows:
                    continue
                parameter, body = bodies[name]
                state.asked.clear()
                if body(state, {parameter.name: args[0]}):
                    tables[name].grow(args)
                    pending |= waiting.pop((name, args), {}) | waiting.pop((name, None), {})  # type: ignore[arg-type]
                else:
                    for atom in state.asked:
                        waiting[atom][name, args] = None
