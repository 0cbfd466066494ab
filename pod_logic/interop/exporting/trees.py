"""What the lifted and the grounded PDDL exports share."""

from collections.abc import Iterable, Iterator
from textwrap import wrap

from pod_logic.interop.exporting.names import Names
from pod_logic.language.arithmetic import exact
from pod_logic.language.printer import Tree
from pod_logic.language.syntax import REWARD, TOTAL_COST
from pod_logic.language.types import Number, value_text
from pod_logic.model.task import Task

_KEYWORDS = """
    and or not imply exists forall when either define domain problem object number probabilistic oneof assign increase
    decrease scale-up scale-down preference minimize maximize total-time true false none
"""
_FORMS = {
    "or": ":disjunctive-preconditions",
    "imply": ":disjunctive-preconditions",
    "exists": ":quantified-preconditions",
    "when": ":conditional-effects",
    "probabilistic": ":probabilistic-effects",
    ":derived": ":derived-predicates",
    ":types": ":typing",
    REWARD: ":rewards",
    ":goal-reward": ":rewards",
    TOTAL_COST: ":action-costs",
}
NO_COST: Tree = ["=", [TOTAL_COST], "0"]
_NUMERIC = ("assign", "decrease", "increase", "<", "<=", ">", ">=")


def pddl_names() -> Names:
    return Names([*_KEYWORDS.split(), REWARD, TOTAL_COST], hyphens=True)


def section(keyword: str, items: Iterable[Tree]) -> list[Tree]:
    return [[keyword, *listed]] if (listed := list(items)) else []


def objective_sections(task: Task, goal: Tree) -> list[Tree]:
    """A task without a goal gets one that never holds, since most parsers want one."""
    sections: list[Tree] = [[":goal", goal]]
    if task.objective.total == REWARD:
        sections.append([":goal-reward", value_text(task.world.settings.goal_reward or 0)])
    if task.objective.total:
        sections.append(
            [":metric", "maximize" if task.objective.total == REWARD else "minimize", [task.objective.total]]
        )
    return sections


def number_word(value: Number) -> str:
    return value_text(exact(value))


def gain_effect(task: Task, amount: Number) -> Tree:
    """The effect that earns a reward or, for a negative amount, pays a cost."""
    total = task.objective.total or TOTAL_COST
    return ["decrease" if total == REWARD and amount < 0 else "increase", [total], number_word(abs(amount))]


def propositional_trees(
    task: Task,
    constants: list[str],
    predicates: list[Tree],
    definitions: list[Tree],
    facts: list[Tree],
    goal: Tree,
) -> tuple[list[Tree], list[Tree]]:
    """A domain made for one problem, and that problem."""
    title, counts_costs = pddl_names(), task.objective.total == TOTAL_COST
    name = title(f"{task.domain.name}-{task.name}")
    declarations = [
        *section(":constants", wrap(" ".join(constants), 96, break_long_words=False, break_on_hyphens=False)),
        *section(":predicates", predicates),
        *section(":functions", [[TOTAL_COST]] * counts_costs),
    ]
    init: Tree = [":init", *[NO_COST] * counts_costs, *facts]
    problem: list[Tree] = ["define", ["problem", title(task.name)], [":domain", name], init]
    return ["define", ["domain", name], *declarations, *definitions], problem + objective_sections(task, goal)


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
        yield ":quantified-preconditions" if is_condition else ":conditional-effects"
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
