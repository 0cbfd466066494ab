"""One self-contained HTML page of a study's results. All text passes through `_tag`, which escapes it."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from pod_logic.experiments.keys import shown
from pod_logic.experiments.results import StudyResults

SIGNIFICANCE = 0.05
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 72rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
img { width: 100% }
div { overflow-x: auto }
table { border-collapse: collapse; margin: .75rem 0; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .25rem .7rem; text-align: right; vertical-align: top; border-bottom: 1px solid #e6e6e6 }
th { border-color: #888 }
td { white-space: nowrap }
.text { text-align: left }
td.text { white-space: normal; min-width: 8rem }
summary { cursor: pointer; color: #0b5d99; margin: .3rem 0 }
pre { background: #f5f5f5; padding: 1rem; overflow-x: auto }
.warning { border-left: 4px solid #e69f00; padding-left: .7rem }
"""
_GUIDE = (
    "Figures are means over trials, ± half a 95% confidence interval. In a trial, every method meets the same sources, "
    "target and seed. Tests are two-sided Wilcoxon signed-rank tests of total reward, paired by trial, and bold marks "
    f"p < {SIGNIFICANCE}. The effect size is the rank-biserial correlation: +1 if the method won every trial, and −1 "
    "if it lost every one. Holm's p allows for all the pairs of one experiment."
)


class _Html(str):
    """Text that is already markup."""


def _tag(name: str, /, *children: object, **attributes: str) -> _Html:
    opening = "".join([name, *(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())])
    inside = "".join(child if isinstance(child, _Html) else escape(str(child)) for child in children)
    return _Html(f"<{opening}>\n" if name in ("img", "meta") else f"<{opening}>{inside}</{name}>")


def _table(headers: Sequence[str], rows: Iterable[Sequence[object]], text: Sequence[int] = (0,)) -> _Html:
    def line(tag: str, cells: Sequence[object]) -> _Html:
        return _tag(
            "tr", *(_tag(tag, cell, **({"class_": "text"} if n in text else {})) for n, cell in enumerate(cells))
        )

    return _tag("div", _tag("table", line("th", headers), *(line("td", row) for row in rows)))


def _folded(title: str, *children: object) -> _Html:
    return _tag("details", _tag("summary", title), *children)


def amount(value: float, margin: float | None = None) -> str:
    def text(number: float) -> str:
        return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"

    return text(value) if margin is None else f"{text(value)} ± {text(margin)}"


def _p(value: float) -> _Html:
    return _tag("b" if value < SIGNIFICANCE else "span", f"{value:.2g}")


def _summary(results: StudyResults, name: str) -> _Html:
    compared = results.against_first(name)
    headers = "method", "total reward", "total steps", "success", "final steps", "greedy return", "options"
    rows = (
        (
            row["method"],
            amount(row["total_reward"], row["total_reward_margin"]),
            amount(row["total_steps"], row["total_steps_margin"] or None),
            f"{row['success_rate']:.1%}",
            *(amount(row[figure]) for figure in ("final_steps", "greedy_return", "options")),
            *((_p(test["p_value"]), f"{test['effect_size']:+.2f}") if test else ("", "")),
        )
        for row, test in compared
    )
    return _table([*headers, f"p against {compared[0][0]['method']}", "effect size"], rows)


def _tests(results: StudyResults, name: str) -> _Html:
    rows = (
        (
            test["method"],
            test["against"],
            f"{test['wins']} of {test['trials']}",
            amount(test["mean_difference"]),
            f"{test['effect_size']:+.2f}",
            _p(test["p_value"]),
            _p(test["p_holm"]),
        )
        for test in results.tests
        if test["experiment"] == name
    )
    return _table(["method", "against", "wins", "mean difference", "effect size", "p", "Holm's p"], rows, (0, 1))


def _settings(results: StudyResults, described: dict[str, Any]) -> _Html:
    runs = results.by_method[described["name"]]
    methods = [each | json.loads(runs[each["label"]]["learner"][0].as_py()) for each in described["methods"]]
    names = [name for name in methods[0] if any(each[name] is not None for each in methods)]
    rows = (["" if each[name] is None else shown(each[name]) for name in names] for each in methods)
    return _table(names, rows, (0, 1))


def _seeds(results: StudyResults, name: str) -> _Html:
    runs = next(iter(results.by_method[name].values())).select(["trial", "seed", "target", "sources"]).to_pylist()
    rows = (
        (run["trial"], run["seed"], run["target"], _folded(str(len(run["sources"])), ", ".join(run["sources"])))
        for run in runs
    )
    return _table(["trial", "learner's seed", "target", "sources"], rows, (2, 3))


def _experiment(results: StudyResults, described: dict[str, Any], svg: str, anchor: str) -> _Html:
    name = described["name"]
    facts = {key: value for key, value in described.items() if key not in ("name", "identity", "methods")}
    facts["sources"] = ", ".join(facts["sources"]) or "none"
    picture = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return _tag(
        "section",
        _tag("h2", name, id=anchor),
        _tag("p", " · ".join(f"{key.replace('_', ' ')}: {shown(value)}" for key, value in facts.items())),
        _tag("img", src=picture, alt=f"Learning curves of {name}"),
        _summary(results, name),
        _folded("Tests of every pair", _tests(results, name)),
        _folded("Settings in force in the first trial", _settings(results, described)),
        _folded("Seeds and problems", _seeds(results, name)),
    )


def report_html(results: StudyResults, svgs: Mapping[str, str]) -> str:
    header = results.header
    experiments = {f"experiment-{n}": each for n, each in enumerate(header["experiments"], 1)}
    links = [_tag("li", _tag("a", each["name"], href=f"#{anchor}")) for anchor, each in experiments.items()]
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", header["title"]),
        _tag("style", _Html(_STYLE)),
    )
    body = _tag(
        "body",
        _tag("h1", header["title"]),
        _tag("p", header["description"]),
        _tag("p", _GUIDE),
        *(_tag("p", f"Warning: {each}.", class_="warning") for each in results.warnings),
        *[_tag("ul", *links)] * (len(links) > 1),
        *(_experiment(results, each, svgs[each["name"]], anchor) for anchor, each in experiments.items()),
        _tag("h2", "Versions"),
        _table(["package", "version"], header["versions"].items()),
        *[_tag("h2", "The study file"), _tag("pre", header["text"])] * bool(header["text"]),
    )
    return f"<!doctype html>\n{_tag('html', head, body, lang='en')}\n"
