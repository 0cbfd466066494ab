"""What `show` says about a task. Nothing here grounds or explores it."""

from collections import defaultdict
from fractions import Fraction
from typing import Any

from pod_logic.interop.drawing.board import Board, has_map, map_rows, stored
from pod_logic.language.definitions import ActionSchema
from pod_logic.language.printer import flat, node_text, parameters_tree
from pod_logic.language.syntax import TRUE, Expr, Update
from pod_logic.language.types import Value
from pod_logic.model.state import State, fact_text
from pod_logic.model.task import Task


def overview(task: Task, state: State) -> dict[str, Any]:
    """A description in plain data, as JSON can hold it."""
    world, domain, settings = task.world, task.domain, task.world.settings
    members = defaultdict(list)
    for name, types in world.objects.items():
        members[types[0]].append(name)
    classes = {
        name: {
            "parents": [parent for parent in parents if parent != "object"],
            "attributes": {each.name: str(each.type) for each in domain.attributes(name).values()},
            "objects": members[name],
        }
        for name, parents in domain.parents.items()
        if name != "object" or members[name]
    }
    objects = {
        name: {
            "class": types[0],
            "scenery": name in world.scenery,
            "attributes": {each: _plain(stored(task, (each, (name,)), state)) for each in world.attributes(name)},
        }
        for name, types in world.objects.items()
    }
    return {
        "problem": task.name,
        "domain": domain.name,
        "objective": task.objective.kind,
        "aim": str(task.objective),
        "discount": task.discount,
        "goal_reward": task.objective.goal_reward,
        "goal": _text(settings.goal),
        "terminal": _text(settings.terminal),
        "start": settings.start and node_text(settings.start),
        "map": map_rows(task, state) if has_map(task) else None,
        "legend": Board.of(task).key() if has_map(task) else None,
        "classes": classes,
        "objects": objects,
        "facts": _facts(task, state.tables),
        "static_facts": _facts(task, world.static),
        "actions": {name: _action(task, schema) for name, schema in domain.actions.items()},
    }


def _plain(value: Value) -> Any:
    return float(value) if isinstance(value, Fraction) else value


def _text(condition: Expr | None) -> str | None:
    return None if condition is None else node_text(condition)


def _facts(task: Task, tables: Any) -> dict[str, list[str]]:
    return {
        symbol: [fact_text((symbol, args), value) for args, value in table.rows.items()]
        for symbol, table in tables.items()
        if symbol in task.domain.symbols and table.rows
    }


def _action(task: Task, schema: ActionSchema) -> dict[str, Any]:
    nodes = task.domain.reach(schema.effect)
    earnings = [node for node in nodes if isinstance(node, Update) and node.place.name == task.objective.total]
    return {
        "signature": flat([schema.name, *parameters_tree(schema.parameters)]),
        "precondition": None if schema.precondition == TRUE else node_text(schema.precondition),
        # Each of these applies only where the conditions around it hold.
        "rewards": list(dict.fromkeys(map(node_text, reversed(earnings)))),
    }
