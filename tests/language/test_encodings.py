"""Files as people save them."""

import pytest

import pod_logic as pod

TEXT = """; Café
(define (domain cafe)
  (:classes (guest (x y - (int 0 3)) (served - bool)))
  (:legend ("g" guest))
  (:action serve :parameters (?g - guest) :effect (served ?g)))

(define (problem lunch)
  (:domain cafe)
  (:map
    "g.g")
  (:goal (forall (?g - guest) (served ?g))))
"""
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16-no-bom": lambda text: text.encode("utf-16-le"),
    "latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: text.replace("  ", "\t").encode(),
    "no-break-spaces": lambda text: text.replace("  ", "\u00a0").encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "dos-end-of-file": lambda text: (text + "\x1a").encode(),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_same_task_same_lines_and_same_after_formatting(cli, tmp_path, save):
    path = tmp_path / "Städte 日本" / "déjeuner (1).oomdp"
    path.parent.mkdir()
    path.write_bytes(save(TEXT.replace(":goal", ":gaol")))
    assert [each.line for each in pod.check(path)] == [11]
    path.write_bytes(save(TEXT.replace("(:legend", "(  :legend")))
    assert pod.load(path) == pod.loads(TEXT)
    assert cli("fmt", path).status == 0
    assert pod.load(path) == pod.loads(TEXT)


def test_names_compare_without_regard_to_case_or_how_accents_are_composed():
    text = TEXT.replace("guest", "INVITÉ", 1).replace("guest", "invite\u0301").replace('"g', '"木').replace('g"', '木"')
    assert pod.loads(text).objects == {"invité-0-0": "invité", "invité-2-0": "invité"}


def test_a_latin_1_name_is_refused_not_misread(tmp_path):
    (tmp_path / "p.oomdp").write_bytes(TEXT.replace("lunch", "déjeuner").encode("latin-1"))
    [error] = pod.check(tmp_path / "p.oomdp")
    assert (error.line, error.hint) == (7, "save the file as UTF-8")
