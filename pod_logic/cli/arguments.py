"""Arguments and options that several commands share."""

import os
import re
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pod_logic.cli.display import note
from pod_logic.errors import PodLogicError
from pod_logic.files import read_text
from pod_logic.limits import Limits

if TYPE_CHECKING:
    from pod_logic.model.loading import Loader

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

PATH = click.Path(path_type=Path, readable=False)
COUNT = click.IntRange(1)

target_option = click.option("--to", "target", metavar="TARGET", required=True, help="The problem to transfer to.")
json_option = click.option("--json", is_flag=True, help="Print the result as JSON.")
seed_option = click.option("--seed", default=0, help="Seeds every random choice.")
domain_option = click.option("--domain", metavar="FILE", help="The domain, wherever else one is.")


def output_option(metavar: str, help: str, required: bool = False) -> Decorator:
    return click.option("--output", "-o", type=PATH, metavar=metavar, required=required, help=help)


def _group(name: str, make: Callable[..., Any], *options: Decorator) -> Decorator:
    """Give a command some options. It receives, as `name`, what `make` makes of their values."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            made = make(**{key: given.pop(key) for key in keys})
            command(**given, **{name: made})

        before = len(getattr(command, "__click_params__", ()))
        decorated: Any = run
        for option in reversed(options):
            decorated = option(decorated)
        keys = [each.name for each in decorated.__click_params__[before:]]
        return decorated

    return decorate


def _limit(name: str, what: str) -> Decorator:
    flag, default = f"--max-{name.replace('_', '-')}", getattr(Limits(), name)
    return click.option(
        flag, name, type=COUNT, default=default, metavar="N", help=f"Refuse more than this many {what}."
    )


def _loader(domain: str | None, discount: float | None, outcomes: int, **limits: int) -> "Loader":
    from pod_logic.api.loading import loader

    made = loader(domain, discount, Limits(outcomes=min(outcomes, 2**40), **limits))
    made.on_warning = lambda warning: note(str(warning))
    return made


with_loader = _group(
    "loader",
    _loader,
    domain_option,
    click.option("--discount", type=float, help="Make it a reward task with this discount."),
    _limit("states", "states"),
    _limit("memory_mb", "megabytes of states and transitions"),
    _limit("ground_actions", "ground actions"),
    _limit("bindings", "bindings of a quantifier"),
    _limit("outcomes", "outcomes of one action"),
)
with_learner = _group(
    "learner",
    dict,
    click.option("--episodes", type=COUNT, help="Episodes to learn for.  [default: 5000]"),
    click.option("--steps", type=COUNT, help="Steps to learn for.  [default: a million, if the task never ends]"),
    click.option("--max-steps", type=COUNT, help="The longest episode.  [default: 10000]"),
    click.option("--alpha", type=float, help="Step size.  [default: 0.99, or 0.1 with random effects]"),
    click.option("--gamma", type=float, help="The learner's discount.  [default: the task's, or 0.995]"),
    click.option("--epsilon", type=float, help="Chance of exploring.  [default: 0.025]"),
    click.option("--beta", type=float, help="Chance that an option ends at a step.  [default: 0.025]"),
    click.option("--initial-q", type=float, help="First Q-value.  [default: by the kind of task]"),
    click.option("--update", help="intra-option or macro.  [default: intra-option]"),
    click.option("--ties", help="Who wins a tie: options or random.  [default: options]"),
)
with_discovery = _group(
    "discovery",
    lambda pairs, **others: {"mapping": assignments(pairs, "--map") or None, **others},
    click.option("--count", type=COUNT, help="Options to find, for methods that choose."),
    click.option("--search", help="Mapping search: greedy or exhaustive.  [default: greedy]"),
    click.option("--map", "pairs", multiple=True, metavar="SOURCE=TARGET", help="One pair of the mapping for tops."),
    click.option("--action-sets", is_flag=True, help="For policyblocks: merge sets of optimal actions."),
    click.option("--eta", type=float, help="For skills: the weight of description length.  [default: 1]"),
)


def assignments(texts: Sequence[str], flag: str) -> dict[str, str]:
    """Read `a=1,b=2`, given once or several times."""
    parts = [part.partition("=") for text in texts for part in text.split(",")]
    if not all(all(part) for part in parts):
        raise click.BadParameter("expected NAME=VALUE", param_hint=flag)
    return {name.strip(): value.strip() for name, _, value in parts}


def check_output(*paths: Path | None) -> None:
    """Refuse, before any long work, a result that could not be written or that would replace a domain or a problem."""
    for path in filter(None, paths):
        folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
        if os.path.isdir(path) or not folder.is_dir() or not (os.path.exists(path) or os.access(folder, os.W_OK)):
            cause = "it is a folder" if os.path.isdir(path) else f"{folder} is not a writable folder"
            raise PodLogicError(f"cannot write {path}: {cause}")
        if os.path.isfile(path) and path.suffix.lower() in (".oomdp", ".pddl"):
            if re.search(r"\(\s*define\s*\(\s*(domain|problem)\b", read_text(path), re.IGNORECASE):
                raise PodLogicError(f"cannot write {path}: it holds a domain or a problem; choose another name")
