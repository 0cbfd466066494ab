"""Why an action is unavailable, in the words of the language."""

from collections.abc import Iterator
from contextlib import suppress

from pod_logic.errors import ModelError
from pod_logic.language.arithmetic import COMPARISONS
from pod_logic.language.definitions import ActionSchema, Derived
from pod_logic.language.printer import node_text
from pod_logic.language.syntax import Call, Const, Expr, Op, Quantified, conjuncts, substitute
from pod_logic.language.types import value_text
from pod_logic.model.evaluator import Undefined, negation
from pod_logic.model.state import Action, State
from pod_logic.model.task import Task


def why_unavailable(task: Task, state: State, action: Action) -> list[str]:
    """Lines that name each failing conjunct and, indented below it, its cause. None if the action is available."""
    terminal = task.world.settings.terminal
    if task.is_goal(state):
        return ["the goal is reached, which ends the episode"]
    if terminal is not None and task.evaluator.value(terminal, state):
        return [f"the episode is over, since :terminal holds: {node_text(terminal)}"]
    if task.is_available(state, action):
        return []
    schema = task.domain.actions[action.name]
    return why_false(task, state, _applied(schema, schema.precondition, tuple(map(Const, action.args))))


def why_false(task: Task, state: State, condition: Expr) -> list[str]:
    """The same for any condition without free variables."""
    lines = []
    for part in conjuncts(condition):
        # A later conjunct may have no meaning once an earlier one has failed.
        with suppress(ModelError):
            if not task.evaluator.value(part, state):
                lines += [f"{node_text(part)} is false", *(f"  {line}" for line in _causes(task, state, part))]
    return lines


def _applied(definition: ActionSchema | Derived, body: Expr, args: tuple[Expr, ...]) -> Expr:
    return substitute(body, {each.name: arg for each, arg in zip(definition.parameters, args)})


def _causes(task: Task, state: State, failed: Expr) -> Iterator[str]:
    evaluator = task.evaluator
    match failed:
        case Call(name, args) if not task.domain.is_recursive(name):
            definition, values = task.domain.derived[name], tuple(Const(evaluator.value(arg, state)) for arg in args)
            yield from why_false(task, state, _applied(definition, definition.body, values))
        case Quantified("forall", parameters, body):
            witness = evaluator.join(parameters, negation(body)).ordered(state, {})[0]
            yield from why_false(task, state, substitute(body, {name: Const(v) for name, v in witness.items()}))
        case Op("not", (Quantified("exists", parameters, body),)):
            witness = evaluator.join(parameters, body).ordered(state, {})[0]
            yield f"it holds for {', '.join(f'{name} = {value_text(value)}' for name, value in witness.items())}"
        case Op("imply", (_, body)):
            yield from why_false(task, state, body)
        case Op("not", (Op(name, args),)) | Op(name, args) if name in COMPARISONS:
            for term in (arg for arg in args if not isinstance(arg, Const)):
                try:
                    yield f"{node_text(term)} is {value_text(evaluator.value(term, state))}"
                except Undefined as error:
                    yield str(error)
