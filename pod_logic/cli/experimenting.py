"""`experiment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pod_logic.cli.arguments import Json, with_loader
from pod_logic.cli.display import note, say, say_json, say_table

if TYPE_CHECKING:
    from pod_logic.experiments.results import StudyResults


@with_loader
def experiment(
    study: Annotated[
        str,
        typer.Argument(
            metavar="STUDY",
            help="A TOML file, or pod-2015, policyblocks-2002 or rules-2015. Add -quick to a name for a small form.",
        ),
    ],
    loader: Any,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")],
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", min=1, help="Worker processes.  [default: one for each core]")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    trials: Annotated[int | None, typer.Option(min=1, help="Replace the study's number of trials.")] = None,
    seed: Annotated[int | None, typer.Option(help="Replace the study's seed.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Remove results in DIR that this study would not give.")
    ] = False,
    json: Json = False,
) -> None:
    """Run a study, and write its tables, figures and report. Run it again to resume."""
    from pod_logic.experiments.folder import REPORT_FILE
    from pod_logic.experiments.reading import read_study
    from pod_logic.experiments.runner import run_checked

    checked = read_study(study, loader, {"trials": trials, "seed": seed})
    try:
        results = run_checked(checked, output, jobs, scheduler, overwrite)
    except KeyboardInterrupt:
        note("Interrupted. Finished trials are saved, and the same command goes on from them.")
        raise
    for warning in results.warnings:
        note(f"warning: {warning}")
    if json:
        report = str(output / REPORT_FILE)
        say_json({"title": checked.title, "summary": results.summary, "tests": results.tests, "report": report})
        return
    for name in results.by_method:
        _say_experiment(results, name)
    say(f"The report is {output / REPORT_FILE}")


def _say_experiment(results: "StudyResults", name: str) -> None:
    from pod_logic.experiments.report import amount

    compared = results.against_first(name)
    first = compared[0][0]
    say(f"{name}: means of {first['trials']} trial(s), tested against {first['method']}")
    rows = (
        (
            row["method"],
            amount(row["total_reward"], row["total_reward_margin"]),
            amount(row["total_steps"]),
            amount(row["greedy_return"]),
            test and f"{test['p_value']:.2g}",
            test and f"{test['effect_size']:+.2f}",
        )
        for row, test in compared
    )
    say_table(("method", "total reward", "total steps", "greedy return", "p", "effect size"), rows)
    say()
