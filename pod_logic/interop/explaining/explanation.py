"""An option as rules, with their coverage and agreement."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from pod_logic.api.transferring import Source as Problem
from pod_logic.api.transferring import source_policies
from pod_logic.discovery.lifting import coverage
from pod_logic.discovery.lifting.coverage import Figures
from pod_logic.discovery.lifting.demonstrations import demonstrations
from pod_logic.discovery.options import Options
from pod_logic.discovery.tables import TableOption
from pod_logic.errors import PodLogicError, unknown_name
from pod_logic.files import PathLike
from pod_logic.interop.drawing import has_map
from pod_logic.interop.explaining.arrows import Arrows
from pod_logic.language.formatter import arrange
from pod_logic.language.printer import options_text
from pod_logic.language.source import Source
from pod_logic.language.tokens import Form, lexemes
from pod_logic.model.task import Task
from pod_logic.policies.policy import Policy
from pod_logic.policies.protocol import Option
from pod_logic.policies.rules import RuleOption, rule_options


@dataclass(repr=False)
class Explanation:
    name: str
    # The names of all the options that it is among.
    options: list[str]
    # What the rules are, and what their figures were measured on.
    basis: str
    derived: list[str]
    rules: list[str]
    figures: list[Figures] | None
    arrows: Arrows | None = None
    table: dict[str, Any] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        def shares(figures: Figures | None) -> dict[str, Any]:
            return figures._asdict() if figures else dict.fromkeys(Figures._fields)

        arrows, figures = self.arrows, self.figures or []
        return {
            "option": self.name,
            "options": self.options,
            "table": self.table or None,
            "basis": self.basis,
            **shares(coverage.overall(self.figures) if self.figures else None),
            "derived": self.derived,
            "rules": [{"text": text, **shares(each)} for text, each in zip_longest(self.rules, figures)],
            "map": arrows and {"problem": arrows.task.name, "rows": arrows.rows(), "key": arrows.key},
        }

    def plot(self, path: PathLike) -> None:
        """Draw the arrows to a PNG, SVG or PDF file."""
        from pod_logic.figures import save_figure

        if self.arrows is None:
            raise PodLogicError("there is no map to draw on: name a problem that has a (:map ...) with --on")
        save_figure(self.arrows.figure(), path)

    def __repr__(self) -> str:
        return f"<Explanation of {self.name}: {len(self.rules)} rules>"


def explain(
    options: Options | Policy,
    problems: Sequence[Problem] = (),
    *,
    option: str | None = None,
    on: Task | None = None,
    step: int = 0,
    max_rules: int = 12,
) -> Explanation:
    """Explain one option, by default the first.

    Rules are measured on `problems`, which are solved; without any, the figures are those stored with the rules.
    A table is summarised in at most `max_rules` rules, as it acts in `problems` or else in its own source.
    The arrows are for the map of `on`, or of the first problem, after the option has taken `step` steps.
    """
    members = list(Options.of_policy(options) if isinstance(options, Policy) else options)
    names = [each.name for each in members]
    if not members:
        raise PodLogicError("there is no option to explain")
    if option is not None and option not in names:
        raise unknown_name("option", option, names)
    chosen = members[names.index(option or names[0])]
    tasks = [each if isinstance(each, Task) else each.task for each in problems]
    if isinstance(chosen, TableOption):
        explanation = _of_table(chosen, tasks, max_rules)
        tasks = tasks or [chosen.policy.task]
    else:
        explanation = _of_rules(chosen, problems)
    explanation.options = names
    if (task := on or next(filter(has_map, tasks), None)) is not None:
        explanation.arrows = Arrows(chosen.bind(task), step)
    return explanation


def _of_table(option: TableOption, tasks: Sequence[Task], max_rules: int) -> Explanation:
    from pod_logic.discovery.lifting.summaries import summary_of

    text, figures = summary_of(option, tasks, max_rules)
    derived, rules = _parts(rule_options(Source(options_text(text)))[0])
    table, where = option.policy, _counted(tasks or [option.policy.task])
    basis = f"A summary of a table of {len(table):,} rows. The figures compare it with the table in {where}."
    described = {"source": table.task.name, "rows": len(table), "objects": list(table.objects)}
    return Explanation(option.name, [], basis, _texts(derived), _texts(rules), figures, table=described)


def _of_rules(option: Option, problems: Sequence[Problem]) -> Explanation:
    if not isinstance(option, RuleOption):
        raise PodLogicError(f"the option '{option.name}' is neither a table nor rules, so it cannot be explained")
    derived, rules = _parts(option)
    stored = [each for each in map(coverage.stored_figures, rules) if each]
    figures, basis = None, "There are no figures. Name some problems to measure the rules on."
    if problems:
        tasks = [each if isinstance(each, Task) else each.task for each in problems]
        texts = [option.checked(task) for task in tasks]
        policies = [each for each in source_policies(problems) if len(each)]
        if not policies:
            raise PodLogicError(f"there is no state to measure the rules on in {_counted(tasks)}")
        figures = coverage.measure(
            texts[0], option.name, demonstrations(policies, option.definition.form.words_within())
        )
        basis = f"The figures are measured on {_counted(tasks)}."
    elif len(stored) == len(rules) and coverage.is_current(option.definition.form):
        figures, basis = stored, "The figures were measured on the sources when the rules were learned."
    elif stored:
        basis = "The rules were edited after their figures were measured. Name some problems to measure them again."
    return Explanation(option.name, [], basis, _texts(derived), _texts(rules), figures)


def _counted(tasks: Sequence[Task]) -> str:
    return tasks[0].name if len(tasks) == 1 else f"{len(tasks)} problems"


def _parts(option: RuleOption) -> tuple[list[Form], list[Form]]:
    """The derived terms and the rules as they are written, since their domain may not be at hand."""
    sections = [each for each in option.definition.form.items if isinstance(each, Form)]
    own = (each for each in sections if each.head == ":option" and each.words_within()[1:2] == [option.name])
    rules = [each for each in next(own).items if isinstance(each, Form)]
    return [each for each in sections if each.head == ":derived"], rules


def _texts(forms: Sequence[Form]) -> list[str]:
    return [arrange(" ".join(word for word, _ in lexemes(form.written) if word[0] != ";")) for form in forms]
