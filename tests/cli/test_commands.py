import os
import subprocess
import sys

import pytest
from tiny import CORRIDOR, lamps, parcels

import pod_logic as pod

SOURCES = "taxi/city:passengers=2,seed=0..3"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {
        "lamps": lamps(2).to_text(),
        "bells": lamps(0, bells=2).to_text(),
        "parcels": parcels(2).to_text(),
        "hopeless": f"{CORRIDOR} (define (problem hopeless) (:domain corridor) (:init (= (x me) 0)))",
        "walk": f"{CORRIDOR} (define (problem walk) (:domain corridor) (:objects f - flag) (:init (= (x me) 0) (= (at f) 3)))",
        "typo": lamps(2).to_text().replace(":effect (lit", ":effect (litt"),
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.oomdp").write_text(text)
    (tmp_path / "damaged.parquet").write_bytes(b"PAR1 and no more")


def test_solve(cli):
    assert cli("solve", "taxi/city-2", "--json").json == {
        "problem": "city-2",
        "states": 757,
        "objective": "goal",
        "goal_probability": 1,
        "expected_cost": 47,
        "converged": True,
    }


def test_an_unreachable_goal_is_an_answer_for_solve(cli):
    finished = cli("solve", "hopeless.oomdp", "--json")
    assert (finished.status, finished.json["goal_probability"], finished.json["expected_cost"]) == (0, 0, None)


def test_a_discount_makes_a_reward_task(cli):
    assert cli("solve", "lamps.oomdp", "--discount", 0.5, "--json").json["value"] == pytest.approx(-1.5)


def test_solve_writes_a_plan_and_a_policy_that_run_follows(cli, tmp_path):
    assert cli("solve", "parcels.oomdp", "--plan", "plan", "-o", "policy.parquet").status == 0
    expected = "(load p0 east)\n(load p1 east)\n(drive east west)\n(unload p0 west)\n(unload p1 west)\n; cost = 5 (unit cost)\n"
    assert (tmp_path / "plan").read_text() == expected
    assert cli("run", "policy.parquet", "--to", "parcels.oomdp", "--plan", "again", "--json").json["reached_goal"]
    assert (tmp_path / "again").read_text() == expected


@pytest.mark.parametrize("method", ["ptops", "ppb", "rtops", "rpb"])
def test_discover_then_learn_equals_transfer(cli, method):
    sources, common = "taxi/city:passengers=3,seed=0..3", ("--episodes", 60, "--seed", 3, "--json")
    assert cli("discover", sources, "--method", method, "--seed", 3, "-o", "options.parquet").status == 0
    learned = cli("learn", "taxi/city-2", "--options", "options.parquet", *common).json
    del learned["problem"]
    assert (
        cli("transfer", sources, "--to", "taxi/city-2", "--method", method, *common).json["methods"][method] == learned
    )
    assert cli("transfer", "options.parquet", "--to", "taxi/city-2", *common).json["methods"][method] == learned


def test_transfer_shows_mappings_and_draws_curves(cli, tmp_path):
    finished = cli("transfer", SOURCES, "--to", "taxi/city-4", "-m", "ptops", "--episodes", 50, "--plot", "curves.svg")
    assert all(word in finished.out for word in ("coverage", "cab passenger-", "q-learning"))
    assert "steps per episode" in (tmp_path / "curves.svg").read_text()


def test_transfer_points_out_a_target_among_the_sources(cli):
    assert "equals one of the sources" in cli("transfer", "lamps.oomdp", "--to", "lamps.oomdp", "--episodes", 5).err


def test_transfer_says_when_nothing_transfers(cli, tmp_path):
    (tmp_path / "never.oomdp").write_text(
        "(define (options never) (:domain lamps) (:option o (:rule (?l - lamp) false (light ?l))))"
    )
    assert "nothing transfers" in cli("transfer", "never.oomdp", "--to", "lamps.oomdp", "--episodes", 5).err


def test_generated_problems_load_from_where_they_are_written(cli, tmp_path):
    (tmp_path / "mixed").mkdir()
    (tmp_path / "mixed" / "domain.oomdp").write_text(CORRIDOR)
    for folder in ("fresh", "mixed"):
        files = cli("generate", "block-dude/ridge", "--count", 2, "--set", "blocks=7", "-o", folder, "--json").json[
            "files"
        ]
        assert list(map(pod.load, files)) == [pod.load("block-dude/ridge", blocks=7, seed=seed) for seed in range(2)]
    assert (tmp_path / "mixed" / "domain.oomdp").read_text() == CORRIDOR


def test_unsolvable_draws_are_redrawn():
    text = f"""{CORRIDOR.replace("(< (x me) 4)", "(< (x me) 1)")}
        (define (problem near) (:domain corridor) (:objects f - flag) (:init (= (x me) 0) (= (at f) (uniform 1 4))))"""
    tasks = [pod.loads(text, seed=seed) for seed in range(8)]
    assert {task.evaluate(task.initial_states()[0][1], "(at f)") for task in tasks} == {1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("solve typo.oomdp -o out.parquet", "did you mean 'lit'"),
        ("solve taxi/cty-2 -o out.parquet", "did you mean 'taxi/city-2'"),
        ("solve taxi/city:pasengers=2 -o out.parquet", "did you mean 'passengers'"),
        ("solve rooms/nine-rooms --plan out.txt -o out.parquet", "no plan"),
        ("solve lamps.oomdp -o lamps.oomdp", "holds a domain or a problem"),
        ("solve lamps.oomdp -o lamps.oomdp/out.parquet", "cannot write"),
        ("discover lamps.oomdp walk.oomdp -o out.parquet", "different domains"),
        ("discover lamps.oomdp -m ptop -o out.parquet", "did you mean 'ptops'"),
        ("discover hopeless.oomdp -o out.parquet", "unreachable"),
        ("transfer lamps.oomdp --to walk.oomdp --plot out.png", "different domains"),
        ("transfer lamps.oomdp --to bells.oomdp --plot out.png", "shares no class"),
        ("transfer walk.oomdp --to hopeless.oomdp --plot out.png", "unreachable"),
        ("transfer lamps.oomdp --to lamps.oomdp --plot out.txt", ".png"),
        ("learn lamps.oomdp --options damaged.parquet -o out.parquet", "damaged"),
        ("learn lamps.oomdp --options missing.parquet -o out.parquet", "no such file"),
        ("learn lamps.oomdp --alpha 2 -o out.parquet", "alpha must be"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(cli, tmp_path, arguments, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    finished = cli(*arguments.split())
    assert (finished.status, finished.out) == (1, "") and cause in finished.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_policy_of_another_domain_is_refused(cli):
    cli("solve", "walk.oomdp", "-o", "walk.parquet")
    finished = cli("learn", "lamps.oomdp", "--options", "walk.parquet")
    assert finished.status == 1 and "'corridor'" in finished.err and "'lamps'" in finished.err


def test_wrong_usage_exits_with_2(cli):
    assert [cli(*arguments).status for arguments in (["solve"], ["learn", "lamps.oomdp", "--episodes", "many"])] == [
        2,
        2,
    ]


def test_names_stay_text_in_tables_and_plots(cli, tmp_path):
    name = r"[bold]$\frac$[/x]"
    (tmp_path / "odd.oomdp").write_text(lamps(2).to_text().replace("lamps-2", name))
    finished = cli("transfer", "odd.oomdp", "--to", "odd.oomdp", "-m", "ptops", "--episodes", 5, "--plot", "odd.png")
    assert finished.status == 0 and finished.out.count(name) == 2


def test_one_seed_gives_one_result_in_every_process(tmp_path):
    (tmp_path / "more.oomdp").write_text(parcels(3, ("a", "b", "c")).to_text())
    command = "transfer parcels.oomdp parcels.oomdp --to more.oomdp -m ptops -m rtops -m rpb --episodes 40 --json"

    def output(hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-m", "pod_logic", *command.split()], env=environment)

    assert output("1") == output("2")
