"""Runs the examples in the README and the docs, each page in a folder of its own.

- A `python` block runs in the page's one namespace.
- In a `console` block, each `$ pod-logic` line runs, and each line shown under it must be in its output. `...`
  stands for anything, and `# exit 1` after a command gives its status.
- A block whose first line is a comment that names a file is saved under that name.
"""

import io
import re
import shlex
import sys
import types
from pathlib import Path

import pytest

import pod_logic as pod
from pod_logic.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:;|#|//) ([\w./-]+\.\w+)\n")


def run_console(block, cli, monkeypatch):
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *shown = entry.splitlines()
        piped = re.fullmatch(r"(?:printf '(.*)' \| )?(pod-logic .*)", command)
        if not piped:
            continue
        monkeypatch.setattr(
            sys,
            "stdin",
            io.TextIOWrapper(io.BufferedReader(io.BytesIO((piped[1] or "").replace(r"\n", "\n").encode()))),
        )
        finished = cli(*shlex.split(piped[2], comments=True)[1:])
        output = " ".join((finished.out + finished.err).split())
        assert finished.status == command.endswith("# exit 1"), f"{command}\n{output}"
        for part in (part for line in shown for part in line.split("...")):
            assert " ".join(part.split()) in output, f"{command}\n{finished.out}{finished.err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, module = page.read_text(encoding="utf-8"), types.ModuleType("example")
    for language, block in BLOCK.findall(text):
        if name := FILE_NAME.match(block):
            Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(name[1]).write_text(block, encoding="utf-8")
        if language == "python":
            exec(compile(block, page.name, "exec"), vars(module))
        elif language == "console":
            run_console(block, cli, monkeypatch)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", text))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_command_reference_names_every_command_and_option():
    reference = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = app.commands
    flags = {
        flag for command in commands.values() for each in command.params for flag in each.opts[:1] if flag[0] == "-"
    }
    assert [word for word in (*commands, *sorted(flags)) if not re.search(rf"`{word}\b", reference)] == []


def test_the_api_page_names_everything_public():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in pod.__all__ if not (getattr(pod, name) and re.search(rf"`{name}\b", reference))] == []
