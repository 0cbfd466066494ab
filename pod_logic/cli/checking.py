"""`check`."""

from typing import Annotated

import typer

from pod_logic.cli.arguments import DomainFile, Json
from pod_logic.cli.display import say, say_json


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Domains, problems or options.")],
    domain: DomainFile = None,
    deep: Annotated[bool, typer.Option("--deep", help="Also look for conditions that can never hold.")] = False,
    json: Json = False,
) -> None:
    """Parse and type-check files, and print every problem found."""
    from pod_logic.api.loading import check as check_files
    from pod_logic.language.diagnostics import listing, plural

    diagnostics = check_files(*files, domain=domain, deep=deep)
    errors = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if json:
        say_json({"diagnostics": [diagnostic.as_dict() for diagnostic in diagnostics]})
    else:
        if diagnostics:
            say(listing(diagnostics))
        say(
            f"{plural(errors, 'error')}, {plural(len(diagnostics) - errors, 'warning')} in {plural(len(files), 'file')}"
        )
    raise typer.Exit(1 if errors else 0)
