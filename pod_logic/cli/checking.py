"""`check`."""

import sys
from collections.abc import Sequence

import click

from pod_logic.cli.arguments import domain_option, json_option
from pod_logic.cli.display import say, say_json


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@domain_option
@click.option("--deep", is_flag=True, help="Also look for conditions that can never hold.")
@json_option
def check(files: Sequence[str], domain: str | None, deep: bool, json: bool) -> None:
    """Check domains, problems or options, and print every mistake found."""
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
    sys.exit(1 if errors else 0)
