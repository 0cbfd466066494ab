"""Options written as rules: matched by joins in one state, or compiled for batches of states."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pod_logic.errors import ModelError, PodLogicError
from pod_logic.language.definitions import OptionsText, Rule
from pod_logic.language.diagnostics import Report
from pod_logic.language.documents import Definition, Document, read_document
from pod_logic.language.options import check_options, named_options, with_derived
from pod_logic.language.source import Source
from pod_logic.language.syntax import TRUE, Const, Op, Var, conjuncts, substitute
from pod_logic.model.evaluator import Evaluator
from pod_logic.model.first_match import FirstMatch
from pod_logic.model.joins import Bindings
from pod_logic.model.state import Action, State
from pod_logic.model.task import Task
from pod_logic.policies.compiled_rules import CompiledRules, is_worth_compiling
from pod_logic.policies.protocol import Batch, BoundOption, Option


class RuleOption(Option):
    """One `:option` of a text. It is checked against the domain of each task that it is bound to."""

    def __init__(self, name: str, definition: Definition, domain_name: str) -> None:
        self.name = name
        self.definition = definition
        self.domain_name = domain_name

    @property
    def source(self) -> Source:
        return self.definition.form.source

    def checked(self, task: Task) -> OptionsText:
        if task.domain.name != self.domain_name:
            raise PodLogicError(
                f"different domains: the options in {self.source.name} are for '{self.domain_name}', "
                f"but {task.name} is of '{task.domain.name}'"
            )
        report = Report()
        text = check_options(self.definition.form, self.definition.name, task.domain, report, task.world.objects)
        report.raise_errors()
        return text

    def bind(self, task: Task) -> BoundOption:
        return BoundRules(self.name, task, self.checked(task))


def rule_options(source: Source) -> list[RuleOption]:
    """Every option that a text defines."""
    report = Report()
    document: Document = read_document(source, report)
    found = [
        RuleOption(name, definition, domain_name)
        for definition in document.of_kind("options")
        for domain_name, name in named_options(definition.form, report)
    ]
    report.raise_errors()
    if not found:
        raise PodLogicError(f"{source.name} holds no options and no policy")
    return found


class BoundRules(BoundOption):
    def __init__(self, name: str, task: Task, text: OptionsText) -> None:
        super().__init__(name, task)
        self.rules = text.options[name]
        self.evaluator = Evaluator(task.world, with_derived(task.domain, text))

    @cached_property
    def is_costly(self) -> bool:  # type: ignore[override]
        return not is_worth_compiling(self.task, self.evaluator, self.rules)

    def decide(self, state: State) -> tuple[Rule, Action] | None:
        """The first rule, with its first binding in declared order, that gives an available action."""
        if self.task.is_goal(state):
            return None
        for rule, matcher in zip(self.rules, self._matchers):
            try:
                if action := matcher(state):
                    return rule, action
            except ModelError as error:
                raise ModelError(
                    f"{rule.span.location}: error: in this rule, {error}\n  state: {state.excerpt()}"
                ) from None
        return None

    @cached_property
    def _matchers(self) -> list[Callable[[State], Action | None]]:
        return [self._matcher(rule) for rule in self.rules]

    def _matcher(self, rule: Rule) -> Callable[[State], Action | None]:
        evaluator, schema = self.evaluator, self.task.domain.actions[rule.action]
        arguments = evaluator.arguments(rule.args)
        parts = conjuncts(rule.condition)
        is_safe = all(map(evaluator.is_safe, (rule.condition, schema.precondition, *rule.args)))
        if is_safe and self._passes_only_members(rule):
            # The precondition narrows the join too, whether or not the rule repeats it.
            required = substitute(schema.precondition, {p.name: arg for p, arg in zip(schema.parameters, rule.args)})
            parts += [part for part in conjuncts(required) if part not in parts]

        def is_available(state: State, bindings: Bindings) -> bool:
            return self.task.is_available(state, Action(rule.action, arguments(state, bindings)))

        join = evaluator.join(rule.parameters, Op("and", tuple(parts)) if parts else TRUE)
        first = FirstMatch(self.task.world, join, is_available, is_safe)
        return lambda state: (
            None if (found := first.find(state)) is None else Action(rule.action, arguments(state, found))
        )

    def _passes_only_members(self, rule: Rule) -> bool:
        """Whether each argument is sure to have the type that the action declares."""
        world, types = self.task.world, {each.name: each.type for each in rule.parameters}
        for arg, parameter in zip(rule.args, self.task.domain.actions[rule.action].parameters):
            if not isinstance(arg, (Var, Const)):
                return False
            values = world.ranks(types[arg.name]) if isinstance(arg, Var) else [arg.value]
            if not all(world.is_member(value, parameter.type) for value in values):
                return False
        return True

    def distribution(self, state: State) -> dict[Action, float]:
        decision = self.decide(state)
        return {decision[1]: 1.0} if decision else {}

    @cached_property
    def _compiled(self) -> CompiledRules:
        return CompiledRules(self.task, self.evaluator, self.rules)

    def advise(self, batch: Batch) -> np.ndarray:
        counts = np.diff(batch.starts)
        chosen, undecided = np.full(len(counts), -1), counts > 0
        if not self.is_costly:
            chosen, failed = self._compiled.choose(batch.words)
            # The interpreter says what went wrong.
            undecided &= failed
        for index in np.flatnonzero(undecided):
            decision = self.decide(batch.space.state(batch.states[index]))
            chosen[index] = batch.space.program.numbers[decision[1]] if decision else -1
        return (batch.actions == np.repeat(chosen, counts)).astype(np.float32)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"rules": len(self.rules)}
