"""`generate`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pod_logic.cli.arguments import assignments, json_option, output_option, with_loader
from pod_logic.cli.display import say, say_json
from pod_logic.errors import PodLogicError
from pod_logic.files import read_text, write_text


@click.command()
@click.argument("family")
@output_option("DIR", "Where to write them.", required=True)
@click.option("--count", type=click.IntRange(1, 100_000), help="How many seeds to draw.  [default: 1]")
@click.option("--seed", type=int, help="The first seed.  [default: 0]")
@click.option("--set", "values", multiple=True, metavar="NAME=VALUE", help="Set a parameter.")
@json_option
@with_loader
def generate(
    family: str, loader: Any, output: Path, count: int | None, seed: int | None, values: Sequence[str], json: bool
) -> None:
    """Write members of a family as problem files, which load from where they are written."""
    from pod_logic.language.printer import problem_text
    from pod_logic.model.loading import seed_of, split_reference

    settings: dict[str, Any] = assignments(values, "--set")
    named = list(dict.fromkeys(seed_of(each["seed"]) for each in split_reference(family)[1] if "seed" in each))
    first = seed if seed is not None else seed_of(settings.pop("seed", named[0] if named else 0))
    seeds = named if named and count is None and seed is None else range(first, first + (count or 1))
    tasks = {(task.name, each): task for each in seeds for task in loader.tasks(family, settings | {"seed": each})}

    # The domain goes beside the problems, unless another is already there. Then each problem carries its own.
    source = next(iter(tasks.values())).domain.span.source.text
    beside = output / "domain.oomdp"
    shares = (not beside.exists() or read_text(beside) == source) and len(
        re.findall(r"\(\s*define\b", source, re.I)
    ) == 1
    shares = shares and (beside.exists() or not (output / "domain.pddl").exists())
    files = {}
    for (name, each), task in tasks.items():
        stem = re.sub(r"[^\w.-]", "_", name if name.endswith(f"-seed-{each}") else f"{name}-seed-{each}")
        files[output / f"{stem}.oomdp"] = problem_text(task.problem) if shares else task.to_text()
    for path, text in files.items():
        if path.exists() and read_text(path) != text:
            raise PodLogicError(f"{path} exists and differs; remove it, or choose another folder")
    for path, text in (({beside: source} if shares else {}) | files).items():
        write_text(path, text)
    if json:
        say_json({"files": list(map(str, files))})
    else:
        say("\n".join(map(str, files)))
