"""`show`."""

from pathlib import Path
from random import Random
from typing import Any

import click

from pod_logic.cli.arguments import check_output, json_option, output_option, seed_option, with_loader
from pod_logic.cli.display import say, say_fields, say_json

# How much of a long list is shown without --all.
_ITEMS, _OBJECTS, _LETTERS = 24, 60, 400


@click.command()
@click.argument("problem")
@output_option("FILE", "Draw to a PNG, SVG or PDF file.")
@click.option("--graph", is_flag=True, help="Draw the object graph even if there is a map.")
@click.option("--all", "everything", is_flag=True, help="Do not shorten long lists.")
@seed_option
@json_option
@with_loader
def show(problem: str, loader: Any, output: Path | None, graph: bool, everything: bool, seed: int, json: bool) -> None:
    """Draw the map or the object graph, and list classes, objects and actions."""
    from pod_logic.figures import figure_format, save_figure
    from pod_logic.interop.drawing import state_figure
    from pod_logic.interop.overview import overview

    check_output(output)
    if output:
        figure_format(output)
    task = loader.task(problem)
    state = task.sample_initial(Random(seed))
    if output:
        save_figure(state_figure(task, state, graph), output)
    described = overview(task, state)
    if json:
        say_json(described)
        return
    listing = _Listing(everything)
    fields = {
        "problem": f"{task.name} ({task.domain.name})",
        "objective": described["aim"],
        "goal": listing.cut(described["goal"]),
        "terminal": listing.cut(described["terminal"]),
        "start": described["start"] and f"set by :start, and shown here as seed {seed} draws it",
    }
    say_fields({name: text for name, text in fields.items() if text})
    if described["map"] and not graph:
        key = ", ".join(f"{characters} {kind}" for kind, characters in described["legend"].items())
        _section("Map", [*described["map"], key])
    listing.say(task, state, described)


def _section(title: str, lines: list[str]) -> None:
    if lines:
        say("\n  ".join([f"\n{title}", *lines]))


class _Listing:
    def __init__(self, everything: bool) -> None:
        self._everything = everything

    def cut(self, text: str | None) -> str | None:
        return text if self._everything or len(text or "") <= _LETTERS else f"{str(text)[:_LETTERS]} ..."

    def _first(self, items: list[str], most: int) -> list[str]:
        if self._everything or len(items) <= most + 1:
            return items
        return [*items[:most], f"... and {len(items) - most:,} more (see --all)"]

    def say(self, task: Any, state: Any, described: dict[str, Any]) -> None:
        from pod_logic.interop.drawing.text import aligned, object_lines, wrapped

        classes, objects = [], []
        for name, each in described["classes"].items():
            own = " ".join(f"({a.name} - {a.type})" for a in task.domain.classes.get(name, {}).values())
            members = each["objects"]
            scenery = ", scenery" if members and task.world.scenery.issuperset(members) else ""
            count = f"{len(members):,} object{'s' * (len(members) > 1)}{scenery}" if members else ""
            classes.append((" - ".join([name, *each["parents"]]), count, own))
            if members and not each["attributes"]:
                objects += wrapped([*self._first(members, _ITEMS), f"- {name}"], "  ")
        _section("Classes" if task.domain.classes else "Types", aligned(classes))
        _section("Objects", self._first(object_lines(task, state), _OBJECTS) + objects)
        for title, name in (("Facts", "facts"), ("Static facts", "static_facts")):
            _section(title, [line for f in described[name].values() for line in wrapped(self._first(f, _ITEMS), "  ")])
        actions = []
        for each in described["actions"].values():
            needs = [f"  needs {self.cut(each['precondition'])}"] if each["precondition"] else []
            actions += [each["signature"], *needs, *(f"  {self.cut(text)}" for text in each["rewards"])]
        _section("Actions", actions)
