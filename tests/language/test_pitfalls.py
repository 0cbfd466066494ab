"""Small PDDL inputs that other tools get wrong. Each has its answer in its first line."""

from pathlib import Path

import pytest

import pod_logic as pod

FILES = sorted((Path(__file__).parent / "pitfalls").glob("*.pddl"))


def answer(path):
    header = path.read_text(encoding="utf-8-sig").splitlines()[0]
    return dict(word.split("=") for word in header.split() if "=" in word)


@pytest.mark.parametrize("path", [path for path in FILES if "states" in answer(path)], ids=lambda path: path.stem)
def test_values(path):
    expected, task = answer(path), pod.load(path)
    solution = pod.solve(task)
    assert solution.states == int(expected["states"])
    assert solution.goal_probability == pytest.approx(float(expected["goal_probability"]))
    cost = expected.get("optimal_cost")
    assert solution.expected_cost == (pytest.approx(float(cost)) if cost else None)
    assert pod.loads(task.to_text()) == task


@pytest.mark.parametrize("path", [path for path in FILES if "line" in answer(path)], ids=lambda path: path.stem)
def test_errors(path):
    expected = answer(path)
    [error] = pod.check(path)
    assert (error.severity, error.line) == ("error", int(expected["line"]))
    assert expected["mentions"] in error.message
    with pytest.raises(pod.LanguageError):
        pod.load(path)


def test_the_windows_file_kept_its_bytes():
    data = (FILES[0].parent / "bom-crlf-comments.pddl").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf") and b"\r\n" in data
