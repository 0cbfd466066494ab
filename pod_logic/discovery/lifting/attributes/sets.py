"""An action's set parameter is learned member by member, so that the rule serves any number of objects."""

from collections.abc import Sequence

import numpy as np

from pod_logic.discovery.lifting.attributes.cast import Cast
from pod_logic.discovery.lifting.attributes.covering import Judge, cover
from pod_logic.discovery.lifting.attributes.examples import TYPICAL, Tabulation, graded
from pod_logic.discovery.lifting.attributes.frames import Bench, Frame, joined, parameter_variable
from pod_logic.discovery.lifting.building import all_of, any_of, op, over
from pod_logic.language.definitions import ActionSchema
from pod_logic.language.syntax import FALSE, TRUE, Call, Expr, Parameter, Var, free_variables
from pod_logic.language.types import SetOf

_MOST_CLAUSES = 12


def set_guards(cast: Cast, benches: Sequence[Bench], states: Sequence[np.ndarray]) -> dict[tuple[str, int], Expr]:
    """For each set parameter, by its action and position, the condition that fixes its members."""
    guards: dict[tuple[str, int], Expr] = {}
    for schema in cast.domain.actions.values():
        for position, parameter in enumerate(schema.parameters):
            if isinstance(parameter.type, SetOf):
                member = Parameter("?it", parameter.type.members)
                body = _membership(cast, benches, states, schema, position, member)
                wanted = Call(cast.glossary.define(f"in-{parameter.name[1:]}", [member], body), (Var(member.name),))
                inside = op("member", Var(member.name), Var(parameter_variable(cast, parameter).name))
                guards[schema.name, position] = over("forall", member, op("=", inside, wanted))
    return guards


def _membership(
    cast: Cast,
    benches: Sequence[Bench],
    states: Sequence[np.ndarray],
    schema: ActionSchema,
    position: int,
    member: Parameter,
) -> Expr:
    frame, parts = Frame(cast, (member,), TRUE, [], None), []
    for bench, own in zip(benches, states):
        losses = np.nan_to_num(bench.shown.losses(own), nan=np.inf, posinf=np.inf)
        sets = {n: action.args[position] for n, action in enumerate(bench.shown.actions) if action.name == schema.name}
        choices: dict[tuple, np.ndarray] = {}
        for name in bench.world.members(member.type):
            sides = [
                [n for n, each in sets.items() if isinstance(each, frozenset) and (name in each) == side]
                for side in (False, True)
            ]
            best = np.column_stack([losses[:, side].min(axis=1, initial=np.inf) for side in sides])
            with np.errstate(invalid="ignore"):
                choices[name,] = best - best.min(axis=1, keepdims=True)
        parts.append(bench.rows_for(frame, own, choices))
    rows = joined(parts)
    # One scale for all rows, since each holds just one mistake.
    losses = graded(rows.losses.reshape(1, -1)).reshape(-1, 2)
    made = Tabulation(frame, rows._replace(states=np.arange(len(losses)), losses=losses))
    table, literals = made.table, made.literals
    weights = np.ones(len(losses), dtype=np.int64)
    clauses = cover([table], weights, 0.01 * len(weights), 2 * _MOST_CLAUSES)
    body: Expr = FALSE
    for clause in reversed(Judge([table], weights, TYPICAL).pruned(clauses, 0.004 * len(weights))):
        test = all_of(literals[each] for each in clause.literals)
        body = (
            any_of([test, body])
            if clause.head
            else all_of([any_of(literals[each ^ 1] for each in clause.literals), body])
        )
    for single in (each for each in cast.singles if each.name in free_variables(body)):
        body = over("exists", single, body)
    return body
