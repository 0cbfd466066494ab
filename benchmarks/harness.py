"""Timing and reporting for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

POD_LOGIC = [sys.executable, "-m", "pod_logic"]


class Measured(NamedTuple):
    seconds: float
    peak_mb: float
    output: str
    messages: str


def process(command, repeats=1, environment=None):
    """Run a whole process, and keep its fastest run."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
            start = time.perf_counter()
            child = subprocess.Popen(
                list(map(str, command)), stdout=output, stderr=messages, env=os.environ | (environment or {})
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            messages.seek(0)
            if child.returncode:
                raise RuntimeError(f"{command} failed: {messages.read()[-2000:]}")
            runs.append(Measured(seconds, usage.ru_maxrss / 1024, output.read(), messages.read()))
    return min(runs)


def fastest(function, repeats=3):
    """The shortest time of some calls, and the last call's result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def report(what, value, unit="", at_most=None, at_least=None, detail=""):
    """Print one figure beside its target."""
    target = ""
    if at_most is not None:
        target = f"<= {at_most:g} {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        target = f">= {at_least:g} {'met' if value >= at_least else 'MISSED'}"
    shown = f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"
    print(f"{what:<66} {shown:>9} {unit:<10} {target:<16} {detail}".rstrip(), flush=True)
