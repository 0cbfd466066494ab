"""Runs the table in docs/mistakes.md."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "mistakes.md").read_text(encoding="utf-8")
CORRECT = re.search(r"```lisp\n(; vault\.oomdp\n.*?)```", PAGE, re.DOTALL)[1]
ROWS = re.findall(r"^\| `(.+?)` \| `(.+?)` \| (error|warning): (.+?) \| ?(.*?) \|$", PAGE, re.MULTILINE)


def test_every_row_is_read_and_the_file_is_correct(check):
    assert len(ROWS) == PAGE.count("\n| `") > 40
    assert check(CORRECT, deep=True) == []


@pytest.mark.parametrize(("right", "wrong", "severity", "message", "hint"), ROWS, ids=[row[1] for row in ROWS])
def test_one_mistake_gives_one_message_on_its_line(check, right, wrong, severity, message, hint):
    assert CORRECT.count(right) == 1
    line = CORRECT[: CORRECT.index(right)].count("\n") + 1
    found = check(CORRECT.replace(right, wrong), deep=True)
    assert [(each.line, each.severity, each.message, each.hint or "") for each in found] == [
        (line, severity, message, hint)
    ]
