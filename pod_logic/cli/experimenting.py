"""`experiment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pod_logic.cli.arguments import COUNT, json_option, output_option, with_loader
from pod_logic.cli.display import note, say, say_json, say_table

if TYPE_CHECKING:
    from pod_logic.experiments.results import StudyResults


@click.command()
@click.argument("study")
@output_option("DIR", "The folder for the results.", required=True)
@click.option("--jobs", "-j", type=COUNT, help="Worker processes.  [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--trials", type=COUNT, help="Replace the study's number of trials.")
@click.option("--seed", type=int, help="Replace the study's seed.")
@click.option("--overwrite", is_flag=True, help="Remove results in DIR that this study would not give.")
@json_option
@with_loader
def experiment(
    study: str,
    loader: Any,
    output: Path,
    jobs: int | None,
    scheduler: str | None,
    trials: int | None,
    seed: int | None,
    overwrite: bool,
    json: bool,
) -> None:
    """Run a study, and write its tables, figures and report. Run it again to resume.

    STUDY is a TOML file, or pod-2015, policyblocks-2002 or rules-2015. Add -quick to a name for a small form.
    """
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
