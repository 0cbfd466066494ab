"""How fast files are checked, alone and beside other Python parsers of PDDL.

Each parser reads, parses and checks a domain and a problem from disk, for every problem, in a warm process of its own.
Nothing is kept from one problem to the next: pod_logic's domain caches are emptied first. Times are CPU times.
"""

import argparse
import contextlib
import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import POD_LOGIC, process, report

ROADS = """(define (domain roads)
  (:requirements :strips :typing)
  (:types place)
  (:predicates (at ?p - place) (road ?from ?to - place))
  (:action drive
    :parameters (?from ?to - place)
    :precondition (and (at ?from) (road ?from ?to))
    :effect (and (not (at ?from)) (at ?to))))
"""


def write_roads(folder, facts):
    places = max(10, int(facts**0.5) * 2)
    roads = "\n    ".join(f"(road p{n % places} p{n // places})" for n in range(facts))
    objects = " ".join(f"p{n}" for n in range(places))
    (folder / "domain.pddl").write_text(ROADS)
    path = folder / f"roads-{facts}.pddl"
    path.write_text(
        f"(define (problem roads)\n  (:domain roads)\n  (:objects {objects} - place)\n"
        f"  (:init (at p0)\n    {roads})\n  (:goal (at p1)))\n"
    )
    return path


def pod_logic():
    import pod_logic as pod
    from pod_logic.language.documents import forget_domains

    def parse(domain, problem):
        forget_domains()
        if any(each.severity == "error" for each in pod.check(problem, domain=None if domain == problem else domain)):
            raise ValueError(problem)

    return parse


def plado():
    from plado.parser import parse

    return parse


def pyperplan():
    from pyperplan.pddl.parser import Parser

    def parse(domain, problem):
        parser = Parser(domain, problem)
        parser.parse_problem(parser.parse_domain())

    return parse


def fast_downward():
    from fast_downward.translate import options, pddl_parser

    options.set_options(["domain", "problem"])
    return pddl_parser.open


def unified_planning():
    from unified_planning.io import PDDLReader

    return PDDLReader().parse_problem


def pddl():
    from pddl.parser.domain import DomainParser
    from pddl.parser.problem import ProblemParser

    domains, problems = DomainParser(), ProblemParser()
    return lambda domain, problem: (domains(Path(domain).read_text()), problems(Path(problem).read_text()))


PARSERS = {each.__name__: each for each in (pod_logic, plado, pyperplan, fast_downward, unified_planning, pddl)}


def measure(name, pairs):
    """The least time that a parser takes on each pair, or None where it refuses."""
    parse = PARSERS[name]()
    best = {}
    deadline = time.process_time() + 3
    for _ in range(15):
        for index, pair in enumerate(pairs):
            quiet = io.StringIO()
            with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
                with contextlib.suppress(Exception, SystemExit):
                    start = time.process_time()
                    parse(*pair)
                    best[index] = min(time.process_time() - start, best.get(index, float("inf")))
        if time.process_time() > deadline:
            break
    return [best.get(index) for index in range(len(pairs))]


def compare(what, pairs, pddl_python):
    times = {}
    for name in PARSERS:
        python = pddl_python if name == "pddl" else sys.executable
        done = subprocess.run(
            [python, __file__, "--measure", name], input=json.dumps(pairs), capture_output=True, text=True
        )
        if done.returncode:
            print(f"{name} did not run: {done.stderr.strip().splitlines()[-1]}")
        else:
            times[name] = json.loads(done.stdout)
    ours = times.pop("pod_logic")
    report(f"{what}: problems that pod_logic accepts", sum(map(bool, ours)), detail=f"of {len(pairs)}")
    fastest = [min(filter(None, column), default=None) for column in zip(*times.values())]
    for name, theirs in (times | {"the fastest for each file": fastest}).items():
        if both := [(own, other) for own, other in zip(ours, theirs) if own and other]:
            own, other = map(sum, zip(*both))
            detail = f"{len(both)} problems, {own * 1000:.0f} ms beside {other * 1000:.0f} ms"
            report(f"  speed beside {name}", other / own, "times", at_least=None if name in times else 1, detail=detail)


def misplace_parentheses(paths):
    """Delete each parenthesis in turn, then double each, and see what the checker makes of it."""
    from pod_logic.language.brackets import repair
    from pod_logic.language.source import Source
    from pod_logic.language.tokens import scan

    def tokens(text):
        return scan(Source(text), 0, len(text), flat_forms=False)

    trials = single = restored = same_line = 0
    for path in paths:
        text = Source(path.read_text(errors="replace")).text
        original = tokens(text)
        for token in (each for each in original if each.type in ("LPAR", "RPAR")):
            for replacement in ("", token.text * 2):
                diagnostics, repaired, _ = repair(tokens(text[: token.start] + replacement + text[token.end :]))
                is_restored = [each.text for each in repaired or ()] == [each.text for each in original]
                trials, single, restored = trials + 1, single + (len(diagnostics) == 1), restored + is_restored
                same_line += is_restored or [each.line for each in diagnostics] == [token.line]
    print(f"{trials:,} slips of one parenthesis, in {len(paths)} files")
    report("  reported as one error", 100 * single / trials, "%", detail=f"{single:,}")
    report("  the advice restores the file", 100 * restored / trials, "%", detail=f"{restored:,}")
    report("  it does, or names the right line", 100 * same_line / trials, "%", detail=f"{same_line:,}")


def corpus_pairs(folder):
    pairs = []
    for problem in sorted(path for path in folder.glob("*/*.pddl") if path.name != "domain.pddl"):
        domain = problem.with_name("domain.pddl")
        pairs.append((str(domain if domain.exists() else problem), str(problem)))
    return pairs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of folders, each with domain.pddl and its problems")
    parser.add_argument("--pddl-python", default=sys.executable, help="a Python with `pddl`, which pins an old Lark")
    parser.add_argument("--parentheses", action="store_true", help="measure how well slips are located instead (slow)")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.measure, json.load(sys.stdin))))
        return
    if arguments.parentheses:
        from pod_logic.resources import DOMAINS

        corpus = sorted(arguments.corpus.glob("*/*.pddl")) if arguments.corpus else []
        misplace_parentheses([*sorted(DOMAINS.glob("*/*.oomdp")), *corpus])
        return

    report("check taxi/city-4, whole process", process([*POD_LOGIC, "check", "taxi/city-4"], 5).seconds, "s", 0.3)
    with tempfile.TemporaryDirectory() as scratch:
        large, huge, small = (write_roads(Path(scratch), facts) for facts in (26_000, 500_000, 300))
        size = f"{large.stat().st_size // 1000} KB"
        report(f"check a problem of {size}, whole process", process([*POD_LOGIC, "check", large], 3).seconds, "s", 3)
        loaded = process([sys.executable, "-c", "import sys, pod_logic; pod_logic.load(sys.argv[1])", huge])
        report("load 500,000 facts, whole process", loaded.seconds, "s", 5, detail=f"{loaded.peak_mb:.0f} MB")
        if arguments.corpus:
            compare("the corpus", corpus_pairs(arguments.corpus), arguments.pddl_python)
        else:
            compare("300 facts", [(str(small.with_name("domain.pddl")), str(small))], arguments.pddl_python)


if __name__ == "__main__":
    main()
