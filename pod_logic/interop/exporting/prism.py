"""A task as a PRISM MDP, with a variable for each attribute or fact that can change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from pod_logic.engine.circuit import Wire
from pod_logic.engine.kernels import machine as op
from pod_logic.engine.space import StateSpace
from pod_logic.engine.symbolic import Ratio, Symbolic
from pod_logic.errors import LimitError, PodLogicError
from pod_logic.files import PathLike, write_text
from pod_logic.interop.exporting.factored import Factored
from pod_logic.interop.exporting.formulas import CONJUNCT, TIGHT, Formulas
from pod_logic.interop.exporting.items import Change, Gain, Item, Lottery, by_group, independent_groups
from pod_logic.interop.exporting.matrices import END, dead_end_reward, matrices_of
from pod_logic.interop.exporting.names import Names, comment
from pod_logic.interop.exporting.starts import start_of
from pod_logic.language.types import BOOL, NUMBER, Place, value_text
from pod_logic.model.task import Task

_KEYWORDS = """
    bool clock const ctmc ctmdp double dtmc endinit endinvariant endmodule endobservables endplayer endrewards
    endsystem false filter floor ceil round pow mod log formula func global init int invariant label ma max mdp min
    module nondeterministic observable observables of player pomdp popta prob probabilistic pta rate rewards smg
    stochastic system true multi quantile deadlock
"""
_OWN_NAMES = "start finish end started owed episode discount state"

# The outcomes of a command: each probability with the next value of some variables.
_Update = list[tuple[Symbolic, dict[Place, Wire]]]


def write(task: Task, path: PathLike) -> dict[str, str]:
    lines, encoding = None, "a variable for each attribute or fact"
    with suppress(LimitError):
        lines = list(_FactoredModel(task).lines())
    if lines is None:
        lines, encoding = list(_listed_model(task)), "a list of the reachable states"
    header = [f"// {comment(task.name)} ({comment(task.domain.name)}): {task.objective}."]
    header += [f"// Check: {each}" for each in _properties(task)]
    write_text(path, "\n".join([*header, "mdp", "", *lines, ""]))
    return {"encoding": encoding, "check": "; ".join(_properties(task))}


def _properties(task: Task) -> list[str]:
    if task.discount is None:
        return ['Pmax=? [F "goal"]', 'Rmin=? [F "goal"]']
    return [f"Rmax=? [Cdiscount={value_text(task.world.settings.discount)}]"]


def _names() -> Names:
    return Names(f"{_KEYWORDS} {_OWN_NAMES}".split(), hyphens=False)


def _rewards(task: Task, entries: Sequence[tuple[str, str]], starts_late: bool) -> Iterator[str]:
    """The one reward structure, from each guard and its amount."""
    scale = ""
    if task.discount is not None:
        if not task.discount and (starts_late or task.objective.goal_reward):
            raise PodLogicError(
                "at discount 0, PRISM's extra step for a random start or a goal reward hides all rewards"
            )
        yield f"const double discount = {value_text(task.world.settings.discount)};"
        if starts_late:
            yield "// The step that draws the start is discounted too, which dividing each reward makes up for."
            scale = " / discount"
    yield f'rewards "{"cost" if task.discount is None else "reward"}"'
    for where, amount in entries or [("true", "0")]:
        yield f"  {where} : {amount}{scale};"
    yield "endrewards"


class _FactoredModel:
    """Variables that a random choice sets together share a module. Modules synchronise on the actions."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._model = model = Factored(task)
        self._start = start = start_of(task)
        self._name = name = _names()
        circuit = model.circuit
        self._ended = circuit.either(model.goal, model.terminal)
        actions = [] if self._ended == 1 else model.actions()
        self._variables = {
            place: name("_".join([place[0], *map(value_text, place[1])]), place) for place in model.variables
        }
        self._labels = [name(str(each.action), each.action) for each in actions]
        effects = [each.effect for each in actions]
        self._guards = [each.available for each in actions]
        blocked = circuit.either(model.terminal, circuit.negate(circuit.gather(op.OR, [0, *self._guards])))
        self._stuck = circuit.both(circuit.negate(model.goal), blocked)

        sign, unit = -1 if task.discount is None else 1, [] if task.objective.total else [Gain(1, -1)]
        self._gains = [
            (label, guard, model.algebra.multiply(sign, amount))
            for label, effect in zip(self._labels, effects)
            for guard, amount in (*unit, *model.gains(effect))
            if guard != 0 and amount != 0
        ]
        draws: list[Item] = [
            Lottery(False, [(p, [Change(place, "assign", 1, v) for place, v in values.items()]) for p, values in each])
            for each in start.lotteries
        ]
        self._groups = independent_groups(list(model.variables), [*draws, *(item for each in effects for item in each)])
        self._commands = [
            [([*self._labels, "start"][index], self._update(items)) for index, items in own.items()]
            for own in by_group(self._groups, [*effects, draws])
        ]
        updates = (outcome for commands in self._commands for _, update in commands for outcome in update)
        values = [model.goal, self._ended, self._stuck, *self._guards, *(v for gain in self._gains for v in gain[1:])]
        values += [value for probability, assigned in updates for value in (probability, *assigned.values())]
        if len(model.places) > len(model.variables):
            raise LimitError("PRISM has no recursive predicates")
        variables = [(text, task.world.type_of(place) == BOOL) for place, text in self._variables.items()]
        self._formulas = Formulas(values, variables, lambda text: name(text, "formula"))

    def _update(self, items: list[Item]) -> _Update:
        model = self._model
        merged: dict[tuple, Symbolic] = {}
        for probability, changes in model.outcomes(items):
            assigned = {}
            for place, pairs in model.assignments(changes).items():
                value = model.variables[place]
                for guard, new in pairs:
                    value = model.circuit.select(guard, new, value)
                if value != model.variables[place]:
                    assigned[place] = value
            # Adding fractions with different denominators would multiply those.
            key = tuple(assigned.items()), probability.denominator if isinstance(probability, Ratio) else 1
            merged[key] = model.algebra.add(merged[key], probability) if key in merged else probability
        return [(probability, dict(key[0])) for key, probability in merged.items() if probability != 0]

    def _value(self, place: Place, wire: Wire) -> str:
        return (self._formulas.truth if self._task.world.type_of(place) == BOOL else self._formulas.number)(wire)

    def lines(self) -> Iterator[str]:
        task, formulas = self._task, self._formulas
        late, bonus = bool(self._start.lotteries), task.objective.goal_reward
        started = "started & " if late else ""
        goal = started + formulas.truth(self._model.goal, CONJUNCT)
        yield from [*formulas.lines, f'label "goal" = {goal};', "", "module episode"]
        if late:
            yield from ["  started : bool init false;"]
        if bonus:
            yield from ["  owed : bool init false; // Whether a goal would pay. Starting in one does not."]
        if late:
            yield "  [start] !started -> (started'=true);"
        going = "" if self._ended == 0 else f"!({formulas.truth(self._ended)}) & "
        owes = "(owed'=true)" if bonus else "true"
        for label, guard in zip(self._labels, self._guards):
            yield f"  [{label}] {started}{going}{formulas.truth(guard, CONJUNCT)} -> {owes};".replace(
                " & true ->", " ->"
            )
        settles = "(owed'=false)" if bonus else "true"
        if self._model.goal != 0:
            yield f"  [finish] {goal} -> {settles};"
        dead_end = started + formulas.truth(self._stuck, CONJUNCT)
        if self._stuck != 0:
            yield f"  [end] {dead_end} -> true;"
        yield from ["endmodule", ""]
        for group, commands in zip(self._groups, self._commands):
            yield from self._module(group, commands)

        entries = [
            (f"[{label}] {formulas.truth(guard)}", formulas.number(amount, TIGHT))
            for label, guard, amount in self._gains
        ]
        if bonus:
            entries.append((f"owed & {goal}", f"{formulas.number(task.world.settings.goal_reward, TIGHT)} / discount"))
        if task.discount is not None and task.objective.counts_costs and self._stuck != 0:
            space = StateSpace(task)
            entries.append((dead_end, repr(dead_end_reward(space.explore() if task.objective.total else space))))
        yield from _rewards(task, entries, late)

    def _module(self, group: list[Place], commands: list[tuple[str, _Update]]) -> Iterator[str]:
        initial = self._start.certain | {p: v for each in self._start.lotteries for p, v in each[0][1].items()}
        yield f"module {self._name(f'm_{self._variables[group[0]]}', 'module')}"
        for place in group:
            type, span, field = (
                self._task.world.type_of(place),
                self._model.ranges[place],
                self._model.layout.fields[place],
            )
            declared = "bool" if type == BOOL else "int" if type == NUMBER else f"[{span[0]}..{span[-1]}]"
            meaning = f" // {span[0]}: undefined" if field.optional else ""
            if type != BOOL and not isinstance(field.values, range):
                meaning = " // " + comment(", ".join(f"{n}: {value_text(v)}" for n, v in enumerate(field.values)))
            yield f"  {self._variables[place]} : {declared} init {self._value(place, initial[place])};{meaning}"
        for label, update in commands:
            outcomes = []
            for probability, assigned in update:
                text = " & ".join(f"({self._variables[p]}'={self._value(p, v)})" for p, v in assigned.items()) or "true"
                outcomes.append(text if probability == 1 else f"{self._formulas.number(probability)} : {text}")
            yield f"  [{label}] true -> " + "\n    + ".join(outcomes) + ";"
        yield from ["endmodule", ""]


def _listed_model(task: Task) -> Iterator[str]:
    """One command for each action, which looks up the state. A command for each pair would take quadratic time."""
    model, name = matrices_of(task), _names()
    size, starts, matrix = model.graph.size, np.flatnonzero(model.initial), model.transitions
    late = len(starts) > 1

    def member(states: np.ndarray) -> str:
        flags = np.bincount(states, minlength=size + 1) > 0
        return _look_up(np.arange(size + 1), np.where(flags, "true", "false"))

    yield from [f'label "goal" = {member(np.flatnonzero(model.graph.goals))};', "", "module episode"]
    yield f"  state : [0..{size}] init {size if late else starts[0]};"
    if late:
        draws = (f"{model.initial[each]} : (state'={each})" for each in starts)
        yield f"  [start] state = {size} -> {' + '.join(draws)};"
    entries = []
    for action in np.unique(model.actions).tolist():
        pairs, text = np.flatnonzero(model.actions == action), model.action_names[action]
        states, first, counts = model.states[pairs], matrix.indptr[pairs], np.diff(matrix.indptr)[pairs]
        label, outcomes = "end" if text == END else name(text, action), []
        for rank in range(counts.max()):
            at = first + np.minimum(rank, counts - 1)
            share = _look_up(states, np.where(rank < counts, matrix.data[at], 0.0))
            outcomes.append(f"{share} : (state'={_look_up(states, matrix.indices[at])})")
        yield f"  [{label}] {member(states)} -> " + "\n    + ".join(outcomes) + ";"
        if model.rewards[pairs].any():
            amounts = model.rewards[pairs] * (-1 if task.discount is None else 1) + 0.0
            entries.append((f"[{label}] true", _look_up(states, amounts)))
    yield from ["endmodule", ""]
    yield from _rewards(task, entries, late)


def _look_up(states: np.ndarray, values: np.ndarray) -> str:
    """A binary search for the value of the current state, which is one of the sorted `states`."""
    changes = np.append(True, values[1:] != values[:-1])
    bounds, texts = states[changes].tolist(), list(map(str, values[changes].tolist()))

    def search(low: int, high: int) -> str:
        middle = (low + high) // 2
        if middle == low:
            return texts[low]
        return f"(state < {bounds[middle]} ? {search(low, middle)} : {search(middle, high)})"

    return search(0, len(texts))
