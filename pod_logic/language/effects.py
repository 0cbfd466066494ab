"""Type-checks effects."""

from pod_logic.language.diagnostics import Malformed
from pod_logic.language.expressions import OPERATORS, Expressions
from pod_logic.language.keywords import EFFECT_WORDS, UNSUPPORTED
from pod_logic.language.reader import Atom, Form, Node
from pod_logic.language.scope import Variables
from pod_logic.language.syntax import (
    FALSE,
    TOTALS,
    TRUE,
    Apply,
    Choose,
    Const,
    Effect,
    ForEach,
    Op,
    Probabilistic,
    Read,
    Together,
    Update,
    When,
)
from pod_logic.language.types import BOOL, NUMBER, REAL, UNKNOWN, Number, Type, is_numeric, value_text

_INSTEAD = {
    "=": "use (assign PLACE VALUE)",
    "if": "use (when CONDITION EFFECT)",
    "or": "use (probabilistic PROBABILITY EFFECT ...)",
    "exists": "use (choose (VARIABLES) CONDITION EFFECT)",
}


class Effects(Expressions):
    def effect(self, node: Node, variables: Variables) -> Effect:
        try:
            return self._effect(node, variables)
        except Malformed:
            return Together((), span=node)

    def _effect(self, node: Node, variables: Variables) -> Effect:
        if isinstance(node, Atom):
            return self._literal(node, node, True, variables)
        if atom := self.plain_atom(node, variables):
            return Update("add", atom, TRUE, span=node)
        head = node.head
        if head == "and" or not node.items:
            return Together(tuple(self.effect(item, variables) for item in node.items[1:]), span=node)
        if head == "not":
            return self._literal(node, self.form(node, "(not ATOM)", 2, 2)[1], False, variables)
        if head in self.domain.effects:
            parameters = self.domain.effects[head].parameters
            return Apply(head, self.arguments(node, head, parameters, node.items[1:], variables), span=node)
        if not head or (self.is_declared(self.own_name(head)) and not self._is_numeric_update(node)):
            return self._literal(node, node, True, variables)
        if head == "when":
            _, test, body = self.form(node, "(when CONDITION EFFECT)", 3, 3)
            return When(self.condition(test, variables), self.effect(body, variables), span=node)
        if head == "forall":
            _, declared, body = self.form(node, "(forall (VARIABLES) EFFECT)", 3, 3)
            parameters, inner = self.bind(declared, variables)
            return ForEach(parameters, self.effect(body, inner), span=node)
        if head == "choose":
            _, declared, test, body = self.form(node, "(choose (VARIABLES) CONDITION EFFECT)", 4, 4)
            parameters, inner = self.bind(declared, variables)
            return Choose(parameters, self.condition(test, inner), self.effect(body, inner), span=node)
        if head == "probabilistic":
            return self._probabilistic(node, variables)
        if head in EFFECT_WORDS:
            return self._update(node, variables)
        if head in UNSUPPORTED or head in self.domain.parents:
            raise self._unknown_head(node)
        if head in OPERATORS:
            hint = _INSTEAD.get(head)
            raise self.report.error(node.items[0], f"'{head}' cannot stand in an effect", hint)
        known = [*self.declared_names(), *self.domain.effects, *EFFECT_WORDS, "and", "not", "forall"]
        raise self.report.unknown(node.items[0], "predicate or effect", head, known)

    def _is_numeric_update(self, form: Form) -> bool:
        """Tells (assign (f) 1) from an atom of a predicate that is itself called `assign`."""
        place = form.items[1] if len(form.items) == 3 else None
        return form.head in ("assign", "increase", "decrease") and isinstance(place, Form)

    def place(self, node: Node, variables: Variables) -> tuple[Read, Type]:
        """A predicate, function or attribute that is given a value."""
        if atom := self.plain_atom(node, variables):
            return atom, BOOL
        place, type = self.infer(node, variables, BOOL)
        if isinstance(place, Read):
            return place, type
        if type == UNKNOWN and self.report.error_count:
            raise self.report.follow_on()
        if isinstance(node, Form) and node.head in self.domain.derived:
            raise self.report.error(node, f"'{node.head}' is derived, so nothing can set it")
        raise self.report.error(node, "expected a predicate, a function or an attribute")

    def _literal(self, whole: Node, atom: Node, value: bool, variables: Variables) -> Update:
        place, type = self.place(atom, variables)
        if type is not BOOL and type is not UNKNOWN:
            raise self.report.error(atom, f"'{place.name}' is of type {type}, not bool", "use (assign PLACE VALUE)")
        return Update("add" if value else "delete", place, TRUE if value else FALSE, span=whole)

    def _total(self, node: Node) -> str | None:
        name = node.text if isinstance(node, Atom) else node.head if len(node.items) == 1 else None
        return name if name in TOTALS and self.own_name(name) == name else None

    def _update(self, form: Form, variables: Variables) -> Update:
        head = form.head
        _, target, amount = self.form(form, f"({head} PLACE VALUE)", 3, 3)
        if total := self._total(target):
            if head not in ("increase", "decrease"):
                raise self.report.error(form, f"({total}) can only be increased or decreased")
            return Update(head, Read(total, (), span=target), self.expect(amount, NUMBER, variables), span=form)
        place, type = self.place(target, variables)
        if type == REAL:
            raise self.report.error(target, f"'{place.name}' is a real, which never changes", "use (int LOW HIGH)")
        if head == "assign":
            return Update(head, place, self.value_for(amount, type, variables), span=form)
        if type != UNKNOWN and not is_numeric(type):
            raise self.report.error(target, f"'{head}' needs a number, but '{place.name}' is of type {type}")
        value = self.expect(amount, NUMBER, variables)
        if head.startswith("scale"):
            return Update("assign", place, Op("*" if head == "scale-up" else "/", (place, value), span=form), span=form)
        return Update(head, place, value, span=form)

    def _probabilistic(self, form: Form, variables: Variables) -> Probabilistic:
        parts = form.items[1:]
        if not parts or len(parts) % 2:
            raise self.report.error(form, "expected pairs: (probabilistic PROBABILITY EFFECT ...)")
        branches = tuple(
            (self.expect(probability, NUMBER, variables), self.effect(effect, variables))
            for probability, effect in zip(parts[::2], parts[1::2])
        )
        known = [p.value for p, _ in branches if isinstance(p, Const) and isinstance(p.value, Number)]
        if any(probability < 0 for probability in known):
            self.report.error(form, f"the probability {value_text(min(known))} is negative")
        elif sum(known) > 1:
            total = self.calculate("+", known, form)
            self.report.error(form, f"the probabilities add up to {value_text(total)}, which is more than 1")
        return Probabilistic(branches, span=form)
