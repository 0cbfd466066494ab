import pytest
from tiny import corridor

import pod_logic as pod

# With the flag at 3, the states are 0, 1, 2 and 4, and only in 4 is it wrong to go right.
WANDER = """(define (options wander) (:domain corridor)
  (:option onwards
    (:rule () (< (x me) 2) (right))
    (:rule () (= (x me) 2) (left))
    (:rule () (> (x me) 9) (left))))"""
HALL = """
(define (domain hall)
  (:classes (thing (x y - (int 0 9))) (wall - thing) (door - thing) (walker - thing))
  (:constants me - walker) (:legend ("#" wall) ("D" door) ("@" me))
  (:effect (go ?dx - int) (when (not (exists (?w - wall) (and (= (x ?w) (+ (x me) ?dx)) (= (y ?w) (y me))))) (increase (x me) ?dx)))
  (:action west :effect (go -1)) (:action east :effect (go 1))
  (:goal (exists (?d - door) (= (x ?d) (x me)))))
(define (problem hall) (:domain hall) (:map "#.@..D#"))"""


@pytest.fixture
def wander(tmp_path):
    (tmp_path / "wander.oomdp").write_text(WANDER)
    return pod.load_options(tmp_path / "wander.oomdp")


def test_coverage_and_agreement_on_paper(wander):
    explanation = pod.explain(wander, [corridor(3)])
    assert explanation.figures == [(0.5, 1.0), (0.25, 0.0), (0.0, None)]
    assert explanation.summary()["coverage"] == 0.75 and explanation.summary()["agreement"] == pytest.approx(2 / 3)


def test_written_rules_have_no_figures_until_they_are_measured(wander):
    assert pod.explain(wander).figures is None


def test_stored_figures_are_dropped_after_an_edit(tmp_path):
    path = tmp_path / "rules.oomdp"
    pod.discover([corridor(0), corridor(4)]).save(path)
    assert pod.explain(pod.load_options(path)).summary()["agreement"] == 1
    path.write_text(path.read_text().replace("(right))", "(flip))"))
    explanation = pod.explain(pod.load_options(path))
    assert explanation.figures is None and "edited" in explanation.basis


def test_a_table_is_summarised_and_drawn(cli, tmp_path):
    pod.solve(pod.loads(HALL)).policy.save(tmp_path / "hall.parquet")
    shown = cli("explain", tmp_path / "hall.parquet", "--json", "-o", tmp_path / "arrows.svg").json
    [rule] = shown["rules"]
    assert rule["text"].endswith("(east))") and (rule["coverage"], rule["agreement"]) == (1, 1)
    assert shown["map"]["rows"] == ["#→→→→D#"]
    assert "<svg" in (tmp_path / "arrows.svg").read_text()


def test_a_misspelt_option_gets_a_suggestion(wander):
    with pytest.raises(pod.PodLogicError, match="did you mean 'onwards'"):
        pod.explain(wander, option="onward")
