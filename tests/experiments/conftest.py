import pytest

_CORRIDOR = """
(define (domain corridor)
  (:classes (thing (x y - (int 0 9))) (coin - thing (taken - bool)) (robot - thing))
  (:constants me - robot)
  (:legend ("R" me) ("c" coin))
  (:action left :effect (when (> (x me) 0) (decrease (x me) 1)))
  (:action right :effect (when (< (x me) 7) (increase (x me) 1)))
  (:action take :effect (forall (?c - coin) (when (= (x ?c) (x me)) (taken ?c))))
  (:goal (forall (?c - coin) (taken ?c))))
(define (problem hall) (:domain corridor) (:parameters (coins 1)) (:map "R.......") (:scatter coins coin "."))
"""
_STUDY = """
sources = "corridor.oomdp"
source_count = 3
target = "corridor.oomdp:coins=2"
methods = ["q-learning", "ptops"]
trials = 4
episodes = 30
"""


@pytest.fixture
def study(tmp_path):
    """Writes a small study beside its domain. Lines given replace those with the same key, or are added."""
    (tmp_path / "corridor.oomdp").write_text(_CORRIDOR)

    def write(*lines):
        keys = {line.partition(" =")[0]: line for line in (*_STUDY.split("\n"), *lines)}
        (tmp_path / "study.toml").write_text("\n".join(keys.values()) + "\n", encoding="utf-8")
        return tmp_path / "study.toml"

    return write
