import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from interop_samples import DELIVERY, ODD_NAMES, lamps
from PIL import Image

import pod_logic as pod
from pod_logic.interop.drawing import map_rows
from pod_logic.interop.drawing.layout import arrange


@pytest.mark.parametrize("name", ["taxi/city-7", "block-dude/ridge-8", "frozen-lake/lake-8"])
def test_the_initial_state_is_drawn_as_it_was_written(name):
    task = pod.load(name)
    assert map_rows(task, task.initial_states()[0][1]) == list(task.problem.rows)


def test_the_legend_follows_attributes():
    task = pod.loads('(define (problem p) (:domain block-dude) (:map "E.<." "####"))')
    after = task.outcomes(task.initial_states()[0][1], pod.Action("right"))[0][1]
    assert map_rows(task, after, {(1, 1): "*"}) == ["E*.>", "####"]


def test_show_states_the_objective_and_the_rewards(cli):
    assert "plus 10 on entering a goal state" in cli("show", "rooms/nine-rooms").out
    shown = cli("show", "reservoir/river-4", "--json").json
    assert (shown["objective"], shown["discount"], shown["map"]) == ("reward", 0.9, None)
    assert shown["actions"]["operate"]["rewards"] == ["(increase (reward) (* (pay ?d) (demand ?d)))"]
    assert shown["objects"]["dam2"]["attributes"].items() >= {"pay": 0.5, "upstream": "dam1"}.items()


def test_show_compiles_and_enumerates_nothing(tmp_path):
    (tmp_path / "big.oomdp").write_text(lamps(500, "(:start (forall (?l - lamp) (probabilistic 0.5 (lit ?l))))"))
    code = "import sys; sys.modules['numba'] = sys.modules['matplotlib'] = None; import pod_logic.cli as c; c.main()"
    shown = subprocess.run([sys.executable, "-c", code, "show", tmp_path / "big.oomdp"], capture_output=True, text=True)
    assert shown.returncode == 0 and "500 objects" in shown.stdout and "440 more" in shown.stdout


def test_names_stay_text(cli, tmp_path):
    (tmp_path / "odd.oomdp").write_text(ODD_NAMES, encoding="utf-8")
    result = cli("show", tmp_path / "odd.oomdp", "-o", tmp_path / "odd.svg")
    assert result.status == 0 and "[bold]größe" in result.out
    assert ElementTree.parse(tmp_path / "odd.svg").getroot().tag.endswith("svg")


def test_refused_pictures_leave_no_file(cli, tmp_path):
    assert ".png, .svg or .pdf" in cli("show", "taxi/city-2", "-o", tmp_path / "map.doc").err
    (tmp_path / "big.oomdp").write_text(lamps(500))
    assert "a picture holds" in cli("show", tmp_path / "big.oomdp", "-o", tmp_path / "graph.png").err
    assert list(tmp_path.iterdir()) == [tmp_path / "big.oomdp"]


def test_boxes_never_overlap():
    sizes = np.random.default_rng(0).uniform(0.3, 1.5, (60, 2))
    centres = arrange(sizes, [(0, n) for n in range(1, 40)] + [(50, 51), (52, 52)])
    assert all((abs(centres[a] - centres[b]) > (sizes[a] + sizes[b]) / 2).any() for a, b in combinations(range(60), 2))


def test_a_gif_has_a_frame_for_each_state(cli, tmp_path):
    (tmp_path / "task.oomdp").write_text(DELIVERY)
    for problem in ("block-dude/ridge-6", tmp_path / "task.oomdp"):
        cli("solve", problem, "-o", tmp_path / "policy.parquet")
        steps = cli("run", tmp_path / "policy.parquet", "--to", problem, "--gif", tmp_path / "a.gif", "--json").json
        with Image.open(tmp_path / "a.gif") as film:
            assert film.n_frames == steps["steps"] + 1


def test_a_long_failed_episode_is_sampled(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("pod_logic.interop.drawing.animation.MOST_FRAMES", 5)
    (tmp_path / "o.oomdp").write_text("(define (options o) (:domain rooms) (:option go (:rule () true (left))))")
    result = cli(
        "run", tmp_path / "o.oomdp", "--to", "rooms/nine-rooms", "--gif", tmp_path / "a.gif", "--max-steps", 50
    )
    assert result.status == 1 and "5 evenly spaced states of the 51" in result.err
    with Image.open(tmp_path / "a.gif") as film:
        assert film.n_frames == 5
