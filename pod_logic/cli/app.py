"""The commands, in the order of the help page."""

from typing import Annotated

import typer

from pod_logic import __version__
from pod_logic.cli import (
    checking,
    experimenting,
    explaining,
    exporting,
    formatting,
    generating,
    playing,
    running,
    serving,
    showing,
    solving,
    transferring,
)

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


for command in (
    checking.check,
    showing.show,
    solving.solve,
    generating.generate,
    transferring.discover,
    transferring.learn,
    transferring.transfer,
    running.run,
    explaining.explain,
    experimenting.experiment,
    exporting.export,
    playing.play,
    formatting.fmt,
    serving.lsp,
):
    app.command()(command)
