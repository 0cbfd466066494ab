"""The commands, in the order of the help page."""

import click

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


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrder, context_settings={"show_default": True, "max_content_width": 120})
@click.version_option(__version__, message="pod-logic %(version)s")
def app() -> None:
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
    command.short_help = str(command.help).partition("\n")[0]  # Click would cut it short.
    app.add_command(command)
