"""`check`."""

from typing import Annotated

import typer

from pod_logic.cli.arguments import DomainFile, Json
from pod_logic.cli.display import say, say_json


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Domains, problems or options.")],
    domain: DomainFile = None,
    json: Json = False,
) -> None:
    """Parse and type-check files, and print every problem found."""
    from pod_logic.api.loading import check as check_files

    diagnostics = check_files(*files, domain=domain)
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if json:
        say_json({"diagnostics": [diagnostic.as_dict() for diagnostic in diagnostics]})
    else:
        for diagnostic in diagnostics:
            say(str(diagnostic))
        say(f"{errors} error(s), {len(diagnostics) - errors} warning(s) in {len(files)} file(s)")
    raise typer.Exit(1 if errors else 0)
