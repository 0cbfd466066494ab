"""Past a limit, a whole process refuses by name under caps on memory and processor time."""

import os
import signal
import subprocess
import sys

import pytest
from tiny import lamps, parcels

import pod_logic as pod

resource = pytest.importorskip("resource")

POD_LOGIC = [sys.executable, "-m", "pod_logic"]
THINGS = f"(:objects {' '.join(f't{n}' for n in range(40))}) (:goal (done))"
FACTS = "(:predicates (done) (on ?t))"
COUNTER = "(:functions (n)) (:action tick :effect (increase (n) 1))", "(:init (= (n) 0)) (:goal (< (n) 0))"
CHAIN = " ".join(f"(:derived (d{n + 1}) (not (d{n})))" for n in range(400))
DOUBLING = " ".join(f"(:effect (e{n + 1}) (and (e{n}) (e{n})))" for n in range(40))

CASES = {
    "nesting": (
        f"{FACTS} (:action a :precondition {'(not ' * 5000}(done){')' * 5000} :effect (done))",
        THINGS,
        "nested",
    ),
    "definitions": (
        f"{FACTS} (:derived (d0) (done)) {CHAIN} (:action a :precondition (d400) :effect (done))",
        THINGS,
        "nested",
    ),
    "doubling": (f"{FACTS} (:effect (e0) (done)) {DOUBLING} (:action a :effect (e40))", THINGS, "--max-bindings"),
    "set": (f"{FACTS} (:action a :parameters (?s - (set object)) :effect (done))", THINGS, "--max-ground-actions"),
    "parameters": (
        f"{FACTS} (:action a :parameters (?a ?b ?c ?d ?e ?f) :effect (on ?a))",
        THINGS,
        "--max-ground-actions",
    ),
    "range": (
        f"{FACTS} (:action a :precondition (exists (?n - (int 0 1000000000000)) (and (done) (< ?n 0))) :effect (done))",
        THINGS,
        "--max-bindings",
    ),
    "counter": (*COUNTER, "--max-states"),
    "outcomes": (f"{FACTS} (:action a :effect (forall (?t) (probabilistic 0.5 (on ?t))))", THINGS, "--max-outcomes"),
    "starts": (f"{FACTS} (:start (forall (?t) (probabilistic 0.5 (on ?t))))", THINGS, "--max-outcomes"),
    "overflow": (
        "(:functions (n)) (:action a :precondition (> (* (n) (n) (n)) 0) :effect (and (increase (n) 1)))",
        "(:init (= (n) 2000000000)) (:goal (< (n) 0))",
        "61 bits",
    ),
}


def write(folder, domain, problem):
    path = folder / "task.oomdp"
    path.write_text(f"(define (domain d) {domain}) (define (problem p) (:domain d) {problem})")
    return path


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.fixture(scope="module", autouse=True)
def compiled_kernels():
    pod.solve(lamps(2))


@pytest.mark.parametrize("case", CASES)
def test_the_refusal_names_the_limit(case, tmp_path):
    *sections, named = CASES[case]
    command = [*POD_LOGIC, "solve", write(tmp_path, *sections)]
    finished = subprocess.run(command, capture_output=True, text=True, preexec_fn=capped)
    assert finished.returncode == 1 and named in finished.stderr and "Traceback" not in finished.stderr


@pytest.mark.parametrize(
    ("flag", "value"), [("--max-states", 1000), ("--max-memory-mb", 1), ("--max-ground-actions", 3)]
)
def test_limits_can_be_set(cli, flag, value):
    finished = cli("solve", "taxi/city-7", flag, value)
    assert finished.status == 1 and flag in finished.err


def test_a_target_too_large_for_plain_q_learning_keeps_the_other_results(cli, tmp_path):
    for count in (3, 30):
        (tmp_path / f"{count}.oomdp").write_text(parcels(count).to_text())
    budget = ["--episodes", 5, "--epsilon", 0, "--max-states", 600_000]
    arguments = ["transfer", tmp_path / "3.oomdp", "--to", tmp_path / "30.oomdp", *budget]
    finished = cli(*arguments, "--json")
    assert finished.status == 0 and "--max-states" in finished.err
    assert {name: each["success_rate"] for name, each in finished.json["methods"].items()} == {"rules": 1}
    assert cli(*arguments).status == 0 and cli(*arguments, "-m", "q-learning").status == 1


def test_a_huge_file_is_refused(cli, tmp_path):
    with open(tmp_path / "huge.oomdp", "wb") as file:
        file.truncate(2**27)
    finished = cli("solve", tmp_path / "huge.oomdp")
    assert finished.status == 1 and "size limit" in finished.err


def test_ctrl_c_does_not_wait_for_a_library_call():
    script = """
import os, signal, threading
from pod_logic import cli, progress

@cli.app.command()
def hang():
    progress.interruptibly(lambda: (os.kill(os.getpid(), signal.SIGINT), threading.Event().wait()))

cli.main(["hang"])"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 128 + signal.SIGINT


def test_ctrl_c_stops_a_kernel_and_leaves_no_file(tmp_path):
    # The child interrupts itself from the progress report, so that it is surely inside the learner's loop.
    script = """
import contextlib, os, signal, sys, threading
from pod_logic import cli, progress

@contextlib.contextmanager
def listener(description, total):
    if description.startswith("Learning"):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    yield lambda done: None

progress.listener.set(listener)
cli.main(sys.argv[1:])"""
    arguments = ["learn", "reservoir/river-4", "--steps", str(10**14), "-o", "policy.parquet"]
    finished = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert (
        finished.returncode == 128 + signal.SIGINT and "Traceback" not in finished.stderr and not os.listdir(tmp_path)
    )
