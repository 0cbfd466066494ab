"""The project's own speed targets, through the command line and through Python."""

import json
import tempfile
from pathlib import Path

from harness import POD_LOGIC, fastest, process, report

import pod_logic as pod

TRANSFER = [*POD_LOGIC, "transfer", "taxi/city:passengers=2,seed=0..19", "--to", "taxi/city-7", "--json"]
BOTH = ["--method", "ptops", "--method", "ppb"]


def first_run(folder):
    cold = process([*TRANSFER, *BOTH], environment={"NUMBA_CACHE_DIR": str(folder)})
    assert "Compiling" in cold.messages
    warm = process([*TRANSFER, *BOTH], environment={"NUMBA_CACHE_DIR": str(folder)})
    detail = f"{cold.seconds:.1f} s in all"
    report(
        "compiling on a first run: its time less a second run's", cold.seconds - warm.seconds, "s", 30, detail=detail
    )


def transfer():
    report("Taxi 2->7 transfer, default method, whole process", process(TRANSFER, 2).seconds, "s", at_most=10)
    run = process([*TRANSFER, *BOTH], 2)
    report("Taxi 2->7 transfer, PTOPs and PPB, whole process", run.seconds, "s", at_most=10)
    steps = {name: result["total_steps"] for name, result in json.loads(run.output)["methods"].items()}
    for name in ("ptops", "ppb"):
        report(f"  {name} steps, as a share of Q-learning's", steps[name] / steps["q-learning"], at_most=0.333)


def learning():
    options = pod.discover([pod.load("taxi/city", passengers=2, seed=seed) for seed in range(20)], "ptops")
    for episodes, target in ((50_000, 8), (5000, None)):
        seconds, result = fastest(lambda n=episodes: pod.learn(pod.load("taxi/city-7"), options, episodes=n))
        what = f"learn Taxi 7 with 20 options, {episodes:,} episodes, grounding included"
        report(what, result.total_steps / seconds / 1e6, "M steps/s", at_least=target)


def power_merge():
    policies = [pod.solve(pod.load("taxi/city", passengers=4, seed=seed)).policy for seed in range(20)]
    report("PPB over 20 four-passenger sources", fastest(lambda: pod.discover(policies, "ppb"))[0], "s", at_most=0.8)


def editing(folder):
    path, text = folder / "edited.oomdp", pod.load("block-dude/ridge-6").to_text()
    times = []
    for high in (40, 50, 60):
        path.write_text(text.replace("(int 0 63)", f"(int 0 {high})"))
        times.append(process([*POD_LOGIC, "solve", path]).seconds)
    report("solve a small, freshly edited domain, whole process", sorted(times)[1], "s", at_most=1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        first_run(Path(scratch))
        transfer()
        learning()
        power_merge()
        editing(Path(scratch))
