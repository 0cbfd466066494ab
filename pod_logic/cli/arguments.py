"""Arguments and options that several commands share."""

import inspect
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pod_logic.cli.display import note
from pod_logic.errors import PodLogicError
from pod_logic.files import read_text
from pod_logic.limits import Limits

if TYPE_CHECKING:
    from pod_logic.model.loading import Loader

Problem = Annotated[str, typer.Argument(metavar="PROBLEM", help="A file, a bundled name, or a member of a family.")]
Target = Annotated[str, typer.Option("--to", metavar="TARGET", help="The problem to transfer to.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(help="Seeds every random choice.")]
DomainFile = Annotated[str | None, typer.Option("--domain", metavar="FILE", help="The domain, wherever else one is.")]

_DEFAULTS = Limits()


def option_group(name: str, group: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `group`, a context manager whose value it receives as `name`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        added = inspect.signature(group).parameters
        own = [each for each in inspect.signature(command).parameters.values() if each.name != name]

        @wraps(command)
        def run(**given: Any) -> None:
            with group(**{key: given.pop(key) for key in added}) as value:
                command(**given, **{name: value})

        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *added.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _limit(what: str) -> Any:
    return typer.Option(min=1, metavar="N", help=f"Refuse more than this many {what}.")


@contextmanager
def _loading(
    domain: DomainFile = None,
    discount: Annotated[float | None, typer.Option(help="Make it a reward task with this discount.")] = None,
    max_states: Annotated[int, _limit("states")] = _DEFAULTS.states,
    max_memory_mb: Annotated[int, _limit("megabytes of states and transitions")] = _DEFAULTS.memory_mb,
    max_ground_actions: Annotated[int, _limit("ground actions")] = _DEFAULTS.ground_actions,
    max_bindings: Annotated[int, _limit("bindings of a quantifier")] = _DEFAULTS.bindings,
    max_outcomes: Annotated[int, _limit("outcomes of one action")] = _DEFAULTS.outcomes,
) -> Iterator["Loader"]:
    from pod_logic.api.loading import loader

    limits = Limits(max_states, max_memory_mb, max_ground_actions, max_bindings, min(max_outcomes, 2**40))
    made = loader(domain, discount, limits)
    made.on_warning = lambda warning: note(str(warning))
    yield made


@contextmanager
def _learning(
    episodes: Annotated[int | None, typer.Option(min=1, help="Episodes to learn for.  [default: 5000]")] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps to learn for.  [default: a million, if the task never ends]")
    ] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="The longest episode.  [default: 10000]")] = None,
    alpha: Annotated[float | None, typer.Option(help="Step size.  [default: 0.99, or 0.1 with random effects]")] = None,
    gamma: Annotated[
        float | None, typer.Option(help="The learner's discount.  [default: the task's, or 0.995]")
    ] = None,
    epsilon: Annotated[float | None, typer.Option(help="Chance of exploring.  [default: 0.025]")] = None,
    beta: Annotated[float | None, typer.Option(help="Chance that an option ends at a step.  [default: 0.025]")] = None,
    initial_q: Annotated[float | None, typer.Option(help="First Q-value.  [default: by the kind of task]")] = None,
    update: Annotated[str | None, typer.Option(help="intra-option or macro.  [default: intra-option]")] = None,
    ties: Annotated[str | None, typer.Option(help="Who wins a tie: options or random.  [default: options]")] = None,
) -> Iterator[dict[str, Any]]:
    yield dict(locals())


@contextmanager
def _discovering(
    count: Annotated[int | None, typer.Option(min=1, help="Options to find, for methods that choose.")] = None,
    search: Annotated[str | None, typer.Option(help="Mapping search: greedy or exhaustive.  [default: greedy]")] = None,
    pairs: Annotated[
        list[str] | None, typer.Option("--map", metavar="SOURCE=TARGET", help="One pair of the mapping for tops.")
    ] = None,
    action_sets: Annotated[
        bool, typer.Option("--action-sets", help="For policyblocks: merge sets of optimal actions.")
    ] = False,
    eta: Annotated[
        float | None, typer.Option(help="For skills: the weight of description length.  [default: 1]")
    ] = None,
) -> Iterator[dict[str, Any]]:
    mapping = assignments(pairs, "--map") or None
    yield {"count": count, "search": search, "mapping": mapping, "action_sets": action_sets, "eta": eta}


with_loader = option_group("loader", _loading)
with_learner = option_group("learner", _learning)
with_discovery = option_group("discovery", _discovering)


def assignments(texts: list[str] | None, flag: str) -> dict[str, str]:
    """Read `a=1,b=2`, given once or several times."""
    parts = [part.partition("=") for text in texts or () for part in text.split(",")]
    if not all(all(part) for part in parts):
        raise typer.BadParameter("expected NAME=VALUE", param_hint=flag)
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
