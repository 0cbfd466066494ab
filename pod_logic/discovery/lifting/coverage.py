"""How far rules cover the sources and agree with them, and how these figures are kept in the rules' comments."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from pod_logic.discovery.lifting.demonstrations import Demonstration
from pod_logic.language.definitions import OptionsText
from pod_logic.language.formatter import arrange
from pod_logic.language.printer import options_text
from pod_logic.language.source import Span
from pod_logic.language.tokens import lexemes
from pod_logic.policies.compiled_rules import CompiledRules
from pod_logic.policies.rules import BoundRules

# A source with more states than this is sampled. Fewer are used where rules are interpreted, or actions are many.
_STATES, _INTERPRETED_STATES, _PAIRS = 5000, 200, 4_000_000

_HEADER = """; Learned from {sources}. A rule covers the share of their states in which it decides,
; and agrees in the share of those where its action is as good as the source's own.
; The figures hold for the rules with checksum {checksum}.
"""
_FIGURES = re.compile(r"; covers ([\d.]{1,6})%(?:, agrees ([\d.]{1,6})%)?\s*\Z")


class Figures(NamedTuple):
    coverage: float
    agreement: float | None  # None where it covers nothing

    def __str__(self) -> str:
        agreement = "" if self.agreement is None else f", agrees {percent(self.agreement)}"
        return f"covers {percent(self.coverage)}{agreement}"


def percent(share: float) -> str:
    """Never rounds to none or to all."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def overall(figures: Sequence[Figures]) -> Figures:
    covered = sum(each.coverage for each in figures)
    agreed = sum(each.coverage * (each.agreement or 0) for each in figures)
    return Figures(min(1.0, round(covered, 9)), round(agreed / covered, 9) if covered else None)


def measure(text: OptionsText, name: str, shown: Sequence[Demonstration]) -> list[Figures]:
    """The figures of each rule of one option, over the states of the sources."""
    counts, rng = np.zeros((2, len(text.options[name]) + 1)), np.random.default_rng(0)
    for each in shown:
        bound = BoundRules(name, each.task, text)
        most = _INTERPRETED_STATES if bound.is_costly else _STATES
        states = each.sample(min(most, 1 + _PAIRS // (len(each.actions) * len(each.starts))), rng)
        rules, actions = _decisions(bound, each, states)
        np.add.at(counts[0], rules, 1)
        np.add.at(counts[1], rules, each.losses(states)[np.arange(len(states)), actions] == 0)
    total = counts[0].sum()
    return [Figures(float(n / total), float(right / n) if n else None) for n, right in counts.T[:-1]]


def _decisions(bound: BoundRules, shown: Demonstration, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rule and the action for each state, or -1."""
    rules, actions, undecided = np.full(len(states), -1), np.full(len(states), -1), np.ones(len(states), dtype=bool)
    if not bound.is_costly:
        rules, actions, undecided = CompiledRules(bound.task, bound.evaluator, bound.rules).decide(shown.words(states))
    for index in np.flatnonzero(undecided):
        if decision := bound.decide(shown.space.state(states[index])):
            rules[index], actions[index] = bound.rules.index(decision[0]), shown.space.program.numbers[decision[1]]
    return rules, actions


def annotated(text: OptionsText, shown: Sequence[Demonstration]) -> str:
    """The text of the options, with each rule's figures in a comment before it."""
    figures = iter([each for name in text.options for each in measure(text, name, shown)])
    body = arrange(
        re.sub(r"(?=\(:rule )", lambda _: f"\n; {next(figures)}\n", options_text(text)).replace(" \n;", "\n;")
    )
    body = re.sub(r"\n\s*\n", "\n", body)
    count = sum(len(each.starts) for each in shown)
    return _HEADER.format(sources=f"{count} source{'s' * (count != 1)}", checksum=_checksum(body)) + body + "\n"


def _checksum(text: str) -> str:
    words = (word.lower() for word, _ in lexemes(text) if not word.startswith(";"))
    return f"{crc32(' '.join(words).encode(errors='replace')):08x}"


def is_current(definition: Span) -> bool:
    """Whether the comments' figures are for these very rules, and not for those before an edit."""
    return f"checksum {_checksum(definition.written)}" in definition.source.text


def stored_figures(rule: Span) -> Figures | None:
    found = _FIGURES.search(rule.source.text, max(0, rule.start - 200), rule.start)
    if not found or not all(re.fullmatch(r"\d+(\.\d+)?", each) for each in found.groups("0")):
        return None
    return Figures(round(float(found[1]) / 100, 9), round(float(found[2]) / 100, 9) if found[2] else None)
