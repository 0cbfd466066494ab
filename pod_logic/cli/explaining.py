"""`explain`."""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pod_logic.cli.arguments import Json, check_output, with_loader
from pod_logic.cli.display import note, say, say_json
from pod_logic.figures import figure_format

if TYPE_CHECKING:
    from pod_logic.interop.explaining import Explanation


@with_loader
def explain(
    options: Annotated[str, typer.Argument(metavar="OPTIONS", help="Saved options, rules, or a policy.")],
    loader: Any,
    problems: Annotated[
        list[str] | None, typer.Argument(metavar="[PROBLEM]...", help="Measure on these, and not on the sources.")
    ] = None,
    option: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which option of the file.  [default: the first]")
    ] = None,
    on: Annotated[
        str | None, typer.Option(metavar="PROBLEM", help="Draw on this problem's map, without solving it.")
    ] = None,
    step: Annotated[int, typer.Option(min=0, help="Draw the state after the option has taken this many steps.")] = 0,
    max_rules: Annotated[int, typer.Option(min=1, help="Summarise a table in at most this many rules.")] = 12,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Draw the arrows (PNG, SVG or PDF).")
    ] = None,
    json: Json = False,
) -> None:
    """Say what an option or a policy does, in rules and in arrows on the map."""
    from pod_logic.api.transferring import load_options
    from pod_logic.interop import explaining

    check_output(output)
    if output:
        figure_format(output)
    saved, tasks = load_options(options), [task for name in problems or () for task in loader.tasks(name)]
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
