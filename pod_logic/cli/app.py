"""The commands, in the order of the help page."""

from typing import Annotated

import typer

from pod_logic import __version__
from pod_logic.cli import checking, generating, running, solving, transferring

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"pod-logic {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Describe object-oriented MDPs, solve small ones, and transfer options to larger ones.

    A problem is a file, a bundled name such as taxi/city-4, or members of a family such as
    taxi/city:passengers=2,seed=0..19.
    """


app.command()(checking.check)
app.command()(solving.solve)
app.command()(generating.generate)
app.command()(transferring.discover)
app.command()(transferring.learn)
app.command()(transferring.transfer)
app.command()(running.run)
