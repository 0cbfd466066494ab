import io

import pytest
from interop_samples import BRIDGE, DELIVERY, lamps


@pytest.fixture
def play(cli, tmp_path, monkeypatch):
    def run(problem, typed, *flags, encoding="utf-8"):
        if "(" in problem:
            (tmp_path / "task.oomdp").write_text(problem)
            problem = tmp_path / "task.oomdp"
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(typed.encode(encoding)))))
        return cli("play", problem, *flags)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plan_from_a_pipe(play, encoding):
    plan = "; a plan\r\n0: (CARRY box home mill) [2]\r\n\r\n(carry box mill shop) (carry bag mill shop) ; cost = 8"
    result = play(DELIVERY, plan, "--json", encoding=encoding).json
    assert (result["reached_goal"], result["steps"], result["total_reward"]) == (True, 3, -8)
    assert result["moves"][0]["changes"] == ["-(at box home)", "+(at box mill)"]


def test_a_solved_plan_replays(cli, tmp_path):
    cli("solve", "block-dude/ridge-6", "--plan", tmp_path / "plan")
    result = cli("play", "block-dude/ridge-6", "--actions", tmp_path / "plan", "--json").json
    assert result["reached_goal"] and result["steps"] == len((tmp_path / "plan").read_text().splitlines()) - 1


def test_undo_numbers_and_changes(play, tmp_path):
    result = play(BRIDGE, "1\ncross\ncross\nundo\neval (place me)\nquit\njump", "--plan", tmp_path / "plan")
    assert "+(has-key me)" in result.out and "(place me) 1 -> 2\nundid (cross)\n1\n" in result.out
    assert (tmp_path / "plan").read_text().splitlines()[:-1] == ["(take)", "(cross)"]


def test_outcomes_depend_on_the_seed_and_not_on_undone_moves(play):
    def ends(typed):
        return [play(BRIDGE, typed, "--json", "--seed", seed).json["reached_goal"] for seed in range(12)]

    assert ends("jump") == ends("jump\nundo\ntake\nreset\njump")
    assert set(ends("jump")) == {True, False}


def test_why_names_the_failing_conjunct(play):
    result = play(BRIDGE, "cross")
    assert result.status == 1 and result.err.splitlines() == [
        "<stdin>:1:1: error: (cross) is not available:",
        "  (may-cross me) is false",
        "    (has-key me) is false",
    ]
    assert "(= (place me) 0) is false\n    (place me) is 1\n" in play(BRIDGE, "take\ncross\nwhy take").out
    assert "    (lit l1) is false\n" in play(lamps(3), "flip l0\nwhy").out


def test_a_set_as_an_argument(play):
    moves = play("reservoir/river-4", "operate {dam2, dam1}\n(operate {})", "--json").json["moves"]
    assert [move["action"] for move in moves] == ["(operate {dam1,dam2})", "(operate {})"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("cary box home mill", "did you mean 'carry'"),
        ("(carry box home mil)", "'mil' is not of type place; did you mean 'mill'"),
        ("(carry box)", "takes 3 argument"),
        ("(carry box home", "expected an action"),
        ("()", "unknown action"),
        ("99", "there is no action 99"),
        ("undo", "nothing to undo"),
        ("undo many", "a number of actions"),
        ("eval (lenght home mill)", "length"),
        ("\x1b[31m\x00", "unknown action"),
    ],
)
def test_mistakes_are_located(play, tmp_path, typed, message):
    result = play(DELIVERY, f"\n{typed}", "--plan", tmp_path / "plan")
    assert result.status == 1 and result.err.startswith("<stdin>:2:1: error:") and message in result.err
    assert "\x1b" not in result.err and not (tmp_path / "plan").exists()
