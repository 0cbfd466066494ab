"""`lsp`."""

from importlib.util import find_spec

import click

from pod_logic.errors import PodLogicError


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Some editors always pass this.
def lsp() -> None:
    """Serve an editor over standard input and output, with the Language Server Protocol."""
    if not find_spec("pygls"):
        raise PodLogicError('the language server needs an extra; install it with: pip install ".[lsp]"')
    from pod_logic.interop.lsp.server import server

    server.start_io()
