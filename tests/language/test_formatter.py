import subprocess
import sys

import pytest

from pod_logic.language.formatter import format_text
from pod_logic.resources import DOMAINS

UNTIDY = """

;; Lamps.
( define(domain lamps)(:predicates (lit ?l)   ; is it on?
(broken ?l)
)


(:action   Light :parameters(?l)
\t:precondition (and (not(lit ?l))
  (not (broken ?l))
     )
:effect
(probabilistic 0.5 (lit ?l)
; or else
0.25 (broken ?l)) ; that is all
)) (define (problem p) (:map "; (" ") ."))"""
TIDY = """\
;; Lamps.
(define (domain lamps)
  (:predicates (lit ?l) ; is it on?
               (broken ?l))

  (:action Light
    :parameters (?l)
    :precondition (and (not (lit ?l))
                       (not (broken ?l)))
    :effect
      (probabilistic 0.5 (lit ?l)
                     ; or else
                     0.25 (broken ?l)) ; that is all
  ))

(define (problem p)
  (:map
    "; ("
    ") ."))
"""


def test_layout():
    assert format_text(UNTIDY) == format_text(TIDY) == TIDY


@pytest.mark.parametrize("name", ["taxi", "rooms", "block-dude"])
def test_lost_indentation_comes_back_as_it_was_written(name):
    for path in (DOMAINS / name).glob("*.oomdp"):
        text = path.read_text()
        assert format_text("\n".join(line.strip() for line in text.splitlines())) == text


def test_long_lines_are_broken_but_not_inside_a_typed_name():
    objects = " ".join(f"object-{n} - kind-{n}" for n in range(30))
    lines = format_text(f"(define (problem p) (:objects {objects}) (:goal (and {'(on a b) ' * 40})))").splitlines()
    assert max(map(len, lines)) <= 100
    assert all(line.count("object-") == line.count(" - kind-") for line in lines)


def test_check_changes_nothing_and_a_second_run_has_nothing_to_do(cli, tmp_path):
    path = tmp_path / "inner" / "lamps.pddl"
    path.parent.mkdir()
    path.write_text(UNTIDY)
    path.chmod(0o640)
    (tmp_path / "notes.txt").write_text("( not ours )")
    assert cli("fmt", "--check", tmp_path)[:2] == (1, f"would format {path}\n")
    assert path.read_text() == UNTIDY
    assert cli("fmt", tmp_path)[:2] == (0, f"formatted {path}\n")
    assert (path.read_text(), path.stat().st_mode & 0o777) == (TIDY, 0o640)
    assert cli("fmt", "--check", path)[:2] == (0, "")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16", "shift-jis"])
def test_bytes_and_line_ends_survive(cli, tmp_path, encoding):
    def saved(text):
        return (
            text.replace("Lamps.", "灯" if encoding == "shift-jis" else "Café\xa0")
            .replace("\n", "\r\n")
            .encode(encoding)
        )

    path = tmp_path / "lamps.oomdp"
    path.write_bytes(saved(UNTIDY))
    assert cli("fmt", path).status == 0
    assert path.read_bytes() == saved(TIDY)


@pytest.mark.parametrize(
    "data", [b"(define  (domain d)", b"(define  (domain caf\xe9))", "(a  b)".encode("utf-16") + b"\0"]
)
def test_a_faulty_file_is_left_alone_and_the_next_is_still_formatted(cli, tmp_path, data):
    faulty, sound = tmp_path / "a.oomdp", tmp_path / "b.oomdp"
    faulty.write_bytes(data)
    sound.write_text(UNTIDY)
    done = cli("fmt", faulty, tmp_path / "absent.oomdp", sound)
    assert done.status == 1 and "a.oomdp" in done.err and "absent.oomdp" in done.err
    assert (faulty.read_bytes(), sound.read_text()) == (data, TIDY)


def test_standard_input():
    done = subprocess.run([sys.executable, "-m", "pod_logic", "fmt", "-"], input=UNTIDY, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, TIDY)
