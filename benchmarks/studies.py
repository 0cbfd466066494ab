"""The bundled studies at full size on two workers: time, and the peak memory of all processes together."""

import argparse
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import POD_LOGIC, process, report

TARGET_MINUTES = {"pod-2015": 5, "policyblocks-2002": 10}


def measure(command):
    """Elapsed seconds, CPU seconds and peak megabytes of a process with its descendants, sampled as it runs."""
    start, peak, cpu = time.perf_counter(), 0, {}
    child = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            cpu.update({each.pid: sum(each.cpu_times()[:2]) for each in family})
        time.sleep(0.05)
    if child.returncode:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - start, sum(cpu.values()), peak / 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(TARGET_MINUTES))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to keep the results")
    arguments = parser.parse_args()
    if arguments.keep and any((arguments.keep / study).exists() for study in arguments.studies):
        parser.error(f"{arguments.keep} holds finished trials, which would not be run again")
    with tempfile.TemporaryDirectory() as scratch:
        for study in arguments.studies:
            # The quick form compiles the kernels.
            process(
                [*POD_LOGIC, "experiment", f"{study}-quick", "--trials", 1, "-j", 1, "-o", f"{scratch}/{study}-warm"]
            )
            folder = (arguments.keep or Path(scratch)) / study
            seconds, cpu, peak = measure([*POD_LOGIC, "experiment", study, "-j", 2, "-o", folder])
            report(
                f"{study}: time", seconds / 60, "min", at_most=TARGET_MINUTES.get(study), detail=f"{cpu:.0f} s of CPU"
            )
            report(f"{study}: peak memory", peak, "MB", at_most=4000 if study == "pod-2015" else None)


if __name__ == "__main__":
    main()
