"""What the lifted and the grounded PDDL exports share."""

from collections.abc import Iterable, Iterator

from pod_logic.interop.exporting.names import Names
from pod_logic.language.printer import Tree
from pod_logic.language.syntax import REWARD, TOTAL_COST
from pod_logic.language.types import value_text
from pod_logic.model.task import Task

_KEYWORDS = """
    and or not imply exists forall when either define domain problem object number probabilistic oneof assign increase
    decrease scale-up scale-down preference minimize maximize total-time true false none
"""
_FORMS = {
    "or": ":disjunctive-preconditions",
    "imply": ":disjunctive-preconditions",
    "exists": ":existential-preconditions",
    "when": ":conditional-effects",
    "probabilistic": ":probabilistic-effects",
    ":derived": ":derived-predicates",
    ":types": ":typing",
    REWARD: ":rewards",
    ":goal-reward": ":rewards",
    TOTAL_COST: ":action-costs",
}
_NUMERIC = ("assign", "decrease", "increase", "<", "<=", ">", ">=")


def pddl_names() -> Names:
    return Names([*_KEYWORDS.split(), REWARD, TOTAL_COST], hyphens=True)


def section(keyword: str, items: Iterable[Tree]) -> list[Tree]:
    return [[keyword, *listed]] if (listed := list(items)) else []


def objective_sections(task: Task, goal: Tree | None) -> list[Tree]:
    sections = section(":goal", [] if goal is None else [goal])
    if task.objective.goal_reward:
        sections.append([":goal-reward", value_text(task.world.settings.goal_reward)])
    if task.objective.total:
        sections.append(
            [":metric", "maximize" if task.objective.total == REWARD else "minimize", [task.objective.total]]
        )
    return sections


def requirements(domain: Tree, problem: Tree) -> list[str]:
    """Those that the two trees use."""
    return [":strips", *sorted({*_needs(domain, False), *_needs(problem, False)})]


def _needs(tree: Tree, is_condition: bool) -> Iterator[str]:
    if isinstance(tree, str) or not tree:
        return
    head = tree[0]
    if isinstance(head, str) and head in _FORMS:
        yield _FORMS[head]
    if head == "forall":
        yield ":universal-preconditions" if is_condition else ":conditional-effects"
    elif head == "not" and is_condition:
        yield ":negative-preconditions"
        if tree[1][0] in ("and", "or", "not", "imply", "exists", "forall"):
            yield ":disjunctive-preconditions"
    elif head == "=" and is_condition:
        yield ":equality" if all(isinstance(each, str) for each in tree) else ":fluents"
    elif head in _NUMERIC and tree[1] not in ([REWARD], [TOTAL_COST]):
        yield ":fluents"
    for index, part in enumerate(tree):
        follows = tree[index - 1] if index else None
        yield from _needs(part, is_condition or head == ":derived" or follows in (":precondition", ":goal", "when"))
