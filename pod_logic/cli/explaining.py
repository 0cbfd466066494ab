"""`explain`."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Any

import click

from pod_logic.cli.arguments import COUNT, check_output, json_option, output_option, with_loader
from pod_logic.cli.display import note, say, say_json
from pod_logic.figures import figure_format

if TYPE_CHECKING:
    from pod_logic.interop.explaining import Explanation


@click.command()
@click.argument("options")
@click.argument("problems", metavar="[PROBLEM]...", nargs=-1)
@click.option("--option", metavar="NAME", help="Which option of the file.  [default: the first]")
@click.option("--on", metavar="PROBLEM", help="Draw on this problem's map, without solving it.")
@click.option("--step", type=click.IntRange(0), default=0, help="Draw the state after this many of its steps.")
@click.option("--max-rules", type=COUNT, default=12, help="Summarise a table in at most this many rules.")
@output_option("FILE", "Draw the arrows (PNG, SVG or PDF).")
@json_option
@with_loader
def explain(
    options: str,
    loader: Any,
    problems: Sequence[str],
    option: str | None,
    on: str | None,
    step: int,
    max_rules: int,
    output: Path | None,
    json: bool,
) -> None:
    """Say what an option or a policy does, in rules and in arrows on the map.

    Given problems, it measures on those and not on the sources.
    """
    from pod_logic.api.transferring import load_options
    from pod_logic.interop import explaining

    check_output(output)
    if output:
        figure_format(output)
    saved, tasks = load_options(options), [task for name in problems for task in loader.tasks(name)]
    drawn = loader.task(on) if on else None
    explanation = explaining.explain(saved, tasks, option=option, on=drawn, step=step, max_rules=max_rules)
    if output:
        explanation.plot(output)
    if json:
        say_json(explanation.summary())
    else:
        _say_rules(explanation)
        _say_map(explanation)
        if others := [name for name in explanation.options if name != explanation.name]:
            listed = ", ".join(others[:4]) + ", ..." * (len(others) > 4)
            note(f"The file has {len(others)} more option(s); choose one with --option: {listed}")


def _say_rules(explanation: "Explanation") -> None:
    from pod_logic.discovery.lifting.coverage import overall, percent

    figures = explanation.figures
    say(f"{explanation.name}: {len(explanation.rules)} rule(s)" + (f"; {overall(figures)}" if figures else ""))
    say(explanation.basis)
    if explanation.derived:
        say("\n" + "\n".join(explanation.derived))
    say("\nrule  covers  agrees" if figures else "")
    for number, text in enumerate(explanation.rules):
        shares = ["-" if each is None else percent(each) for each in figures[number]] if figures else []
        label = f"{number + 1:>4}" + "".join(f"{each:>8}" for each in shares) + "  "
        say(label + indent(text, " " * len(label)).lstrip())


def _say_map(explanation: "Explanation") -> None:
    if arrows := explanation.arrows:
        say(f"\n{arrows.title}:")
        for state, marks in zip(arrows.state_rows(), arrows.rows()):
            say(f"{state}    {marks}")
        if arrows.key:
            say("  ".join(f"{mark} {meaning}" for mark, meaning in arrows.key.items()))
