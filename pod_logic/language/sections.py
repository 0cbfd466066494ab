"""Sorts a definition's sections, and checks those that domains and problems share."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from pod_logic.errors import suggest
from pod_logic.language.definitions import Piece, Settings
from pod_logic.language.diagnostics import Malformed, Report
from pod_logic.language.effects import Effects
from pod_logic.language.keywords import SECTIONS, SETTINGS, UNSUPPORTED, refusal
from pod_logic.language.reader import Form, Node
from pod_logic.language.scope import JOIN_HINT
from pod_logic.language.syntax import REWARD, TOTAL_COST, Const, Expr, Op, Update
from pod_logic.language.types import UNKNOWN, Int, Type, in_range, is_numeric, value_text

Sections = defaultdict[str, list[Form]]

_REPEATABLE = {":requirements", ":types", ":classes", ":constants", ":predicates", ":functions", ":derived"}
_REPEATABLE |= {":effect", ":action", ":objects", ":init", ":scatter", ":legend", ":option"}
_MOVES = {":objects": "a domain's objects go under :constants", ":constants": "a problem's go under :objects"}
# These ask for what a goal task does anyway.
_PLAIN_METRICS = {("minimize", "total-time"), ("maximize", "goal-probability"), ("maximize", "goal-achieved")}


def sort_sections(definition: Form, kind: str, report: Report) -> Sections:
    sections: Sections = defaultdict(list)
    known = SECTIONS[kind]
    for item in definition.items[2:]:
        if not isinstance(item, Form) or not item.head:
            hint = "a comment starts with ';'" if item.written.startswith(("//", "#", "%", "/*")) else None
            report.error(item, "expected a section such as (:KEYWORD ...)", hint, cause=("strays", definition.start))
            report.excuse(item)
        elif item.head in UNSUPPORTED:
            report.error(item.items[0], refusal(item.head), cause=item.head)
            report.excuse(item.items[:2][-1])
        elif item.head == ":length":
            report.warn(item.items[0], "':length' is only advice to old planners, and is ignored")
        elif item.head not in known:
            if homes := [other for other, keywords in SECTIONS.items() if item.head in keywords]:
                report.error(
                    item.items[0], f"'{item.head}' belongs in the {homes[0]}, not in the {kind}", _MOVES.get(item.head)
                )
            else:
                report.error(item.items[0], f"unknown {kind} section '{item.head}'", suggest(item.head, known))
            report.excuse(item)
        elif sections[item.head] and item.head not in _REPEATABLE:
            report.error(item.items[0], f"'{item.head}' is given twice")
        else:
            sections[item.head].append(item)
    return sections


def contents(forms: list[Form]) -> list[Node]:
    return [item for form in forms for item in form.items[1:]]


def each(nodes: Iterable[Node], check: Callable[[Form], object], report: Report, declares: bool = False) -> None:
    """Check each form, going on after a malformed one. If it `declares` names, their uses will not be errors."""
    after_atom = False
    for node in nodes:
        try:
            if not isinstance(node, Form):
                message = f"expected a form in parentheses, found '{node.written}'"
                raise report.follow_on() if after_atom else report.error(node, message)
            check(node)
        except Malformed:
            if declares:
                report.excuse(node)
        after_atom = not isinstance(node, Form)


class SettingsChecker(Effects):
    def read_settings(self, sections: Sections, settings: Settings) -> None:
        forms = [form for keyword in SETTINGS if keyword != ":legend" for form in sections[keyword]]
        each(forms, lambda form: self._setting(form, settings), self.report)

    def _setting(self, form: Form, settings: Settings) -> None:
        if form.head == ":metric":
            settings.metric = self._metric(form)
            return
        part = {":start": "EFFECT", ":discount": "NUMBER", ":goal-reward": "NUMBER"}.get(form.head, "CONDITION")
        if part != "NUMBER" and form.items[2:]:
            raise self.report.error(form.items[2], f"'{form.head}' takes one {part.lower()}", JOIN_HINT)
        _, body = self.form(form, f"({form.head} {part})", 2, 2)
        if form.head == ":goal":
            settings.goal = self.condition(body, {})
        elif form.head == ":terminal":
            settings.terminal = self.condition(body, {})
        elif form.head == ":start":
            settings.start = self.effect(body, {})
        elif form.head == ":goal-reward":
            settings.goal_reward = self.number(body)
        else:
            settings.discount = self.number(body)
            if not 0 <= settings.discount < 1:
                self.report.error(body, "a discount must be at least 0 and below 1", "leave it out for a goal task")

    def _metric(self, form: Form) -> str | None:
        _, direction, quantity = self.form(form, "(:metric minimize (total-cost))", 3, 3)
        metric = (direction.written.lower(), quantity.written.strip("() \t\n").lower())
        if metric in (("minimize", TOTAL_COST), ("maximize", REWARD)):
            return metric[1]
        if "is-violated" in quantity.words_within():
            raise self.report.error(form, refusal("is-violated"))
        if metric not in _PLAIN_METRICS:
            raise self.report.error(
                form, "this :metric is not supported", "minimize (total-cost), or maximize (reward)"
            )
        return None

    def read_legend(self, sections: Sections, settings: Settings) -> None:
        each(
            contents(sections[":legend"]), lambda entry: self._legend_entry(entry, settings), self.report, declares=True
        )

    def _legend_entry(self, entry: Form, settings: Settings) -> None:
        quoted, *what = self.form(entry, '("c" CLASS-OR-OBJECT (ATTRIBUTE VALUE)...)', 2)
        character = self.string(quoted, "a character")
        if len(character) != 1 or character in ". ":
            raise self.report.error(quoted, "a legend entry needs one character other than '.' and space")
        if character in settings.legend:
            raise self.report.error(quoted, f"the legend gives '{character}' twice")
        settings.legend[character] = self.piece(what, on_map=True)

    def piece(self, items: list[Node], on_map: bool) -> Piece:
        name = self.name(items[0], "a class or an object")
        if name not in self.objects and name not in self.domain.parents:
            raise self.report.unknown(items[0], "class or object", name, [*self.domain.classes, *self.objects])
        attributes = self.domain.attributes(*self.objects.get(name, (name,)))
        if self.is_suspect(*self.objects.get(name, (name,))):
            raise self.report.follow_on()
        if on_map and not all(axis in attributes and is_numeric(attributes[axis].type) for axis in "xy"):
            raise self.report.error(
                items[0], f"'{name}' needs numeric attributes x and y to stand on the map", cause="no x and y"
            )
        values = {}
        for item in items[1:]:
            key, value = self.form(item, "(ATTRIBUTE VALUE)", 2, 2)
            attribute = self.name(key, "an attribute")
            if attribute not in attributes:
                raise self.report.unknown(key, f"{name} attribute", attribute, attributes)
            if attribute in values or (on_map and attribute in ("x", "y")):
                raise self.report.error(
                    key, f"'{attribute}' is already set" + " by the map" * (attribute not in values)
                )
            values[attribute] = self.initial_value(value, attributes[attribute].type)
        return Piece(name, name not in self.objects, tuple(values.items()), span=items[0])

    def initial_value(self, node: Node, type: Type, symbol: str = "") -> Expr:
        """A constant, or (uniform LOW HIGH)."""
        if type == UNKNOWN:
            raise self.report.follow_on()
        if not is_numeric(type):
            value = self.value_for(node, type, {})
            if not isinstance(value, Const):
                raise self.report.error(node, "an initial value must be a constant")
            return value
        is_draw = isinstance(node, Form) and node.head == "uniform"
        parts = self.form(node, "(uniform LOW HIGH)", 3, 3)[1:] if is_draw else [node]
        bounds = [self.number(part) for part in parts]
        for part, bound in zip(parts, bounds):
            if isinstance(type, Int) and not in_range(bound, type):
                raise self.report.error(part, f"{value_text(bound)} is outside {type}")
        if not is_draw:
            return Const(bounds[0], span=node)
        if bounds[0] > bounds[1]:
            raise self.report.error(node, "the low bound is above the high bound")
        whole = isinstance(type, Int) or symbol in self.domain.whole_functions or self._changes(symbol)
        if whole and not all(isinstance(bound, int) for bound in bounds):
            raise self.report.error(node, f"'{symbol}' holds whole numbers, so its bounds must be whole")
        return Op("uniform-whole" if whole else "uniform", tuple(map(Const, bounds)), span=node)

    def _changes(self, symbol: str) -> bool:
        nodes = self.domain.reach(*(action.effect for action in self.domain.actions.values()))
        return symbol in self.domain.symbols and any(isinstance(n, Update) and n.place.name == symbol for n in nodes)
