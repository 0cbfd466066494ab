"""`lsp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from pod_logic.errors import PodLogicError


def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some editors always pass this.")] = True,
) -> None:
    """Serve an editor over standard input and output, with the Language Server Protocol."""
    if not find_spec("pygls"):
        raise PodLogicError('the language server needs an extra; install it with: pip install ".[lsp]"')
    from pod_logic.interop.lsp.server import server

    server.start_io()
