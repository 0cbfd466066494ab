"""Following rules: what an episode reports, and what it remembers."""

from itertools import pairwise

import pod_logic as pod
from pod_logic.discovery.options import Options
from pod_logic.language.source import Source
from pod_logic.policies.rules import rule_options

COUNTER = """
(define (domain counter) (:functions (n))
  (:action up :effect (increase (n) 1))
  (:action down :precondition (> (n) -3) :effect (decrease (n) 1))
  (:action gamble :effect (probabilistic 0.5 (increase (n) 1) 0.3 (decrease (n) 1))))
(define (problem five) (:domain counter) (:init (= (n) 0)) (:goal (= (n) 5)))
"""


def options(rules):
    return f"(define (options o) (:domain counter) (:option o {rules}))"


def run(rules, **settings):
    return pod.run(pod.loads(COUNTER), Options("rules", rule_options(Source(options(rules), "<test>"))), **settings)


def counts(states):
    return [state.facts()["n", ()] for state in states]


def test_a_loop_is_reported_at_the_first_repeated_state():
    episode = run("(:rule () (< (n) 3) (up)) (:rule () true (down))")
    assert not episode.reached_goal
    assert episode.failure == "it loops: step 4 returns to the state of step 2"


def test_states_with_one_hash_are_no_loop():
    episode = run("(:rule () true (down))")
    assert counts(episode.states) == [0, -1, -2, -3]
    assert hash(episode.states[1]) == hash(episode.states[2])
    assert "stuck" in episode.failure and "3 step" in episode.failure


def test_a_repeat_by_chance_is_no_loop_and_the_replay_meets_the_same_outcomes():
    episodes = [run("(:rule () true (gamble))", seed=seed) for seed in range(10)]
    assert len({episode.steps for episode in episodes}) > 3
    for episode in episodes:
        walked = counts(episode.states)
        assert episode.reached_goal and walked.index(5) == episode.steps
        assert episode.states[-1] == episode.state
        assert all(abs(a - b) <= 1 for a, b in pairwise(walked))


def test_the_goal_counts_on_the_last_allowed_step_and_not_before():
    assert run("(:rule () true (up))", max_steps=5).reached_goal
    assert not run("(:rule () true (up))", max_steps=4).reached_goal


def test_a_stuck_run_says_where_and_writes_no_plan(cli, tmp_path):
    (tmp_path / "five.pddl").write_text(COUNTER)
    (tmp_path / "rules.oomdp").write_text(options("(:rule () (< (n) 2) (up))"))
    finished = cli(
        "run", tmp_path / "rules.oomdp", "--to", tmp_path / "five.pddl", "--plan", tmp_path / "plan", "--json"
    )
    assert finished.status == 1 and not finished.json["reached_goal"]
    assert "stuck" in finished.err and "(= (n) 2)" in finished.err
    assert not (tmp_path / "plan").exists()
