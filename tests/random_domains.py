"""Writes random well-typed tasks that use every construct of the language."""

FEATURES = ("references", "relations", "fluents", "recursion", "faults", "named")


class RandomDomain:
    def __init__(self, rng):
        self.rng = rng
        self.has = {feature for feature in FEATURES if rng.random() < 0.5}
        self.defined = set()
        self.fresh = 0

    def pick(self, *choices):
        """One of the choices that are not switched off, called if it is a function."""
        choice = self.rng.choice([each for each in choices if each])
        return choice() if callable(choice) else choice

    def of(self, scope, kind):
        names = [name for name, own in scope.items() if own == kind]
        return names and (lambda: self.rng.choice(names))

    def bind(self, scope, kinds=("item", "item", "post", "(int 0 2)", "bool", "(enum red green)")):
        self.fresh += 1
        name, kind = f"?v{self.fresh % 7}", self.rng.choice(kinds)
        return f"({name} - {kind})", {**scope, name: kind}

    def item(self, scope):
        direct = self.of(scope, "item") or ("named" in self.has and "a") or "hub"
        indirect = "references" in self.has and (lambda: f"(next {self.pick(direct)})")
        return self.pick(direct, direct, direct, direct, "hub", indirect)

    def colour(self, scope, depth):
        branch = depth > 0 and (lambda: f"(if {self.condition(scope, depth - 1)} red (colour {self.item(scope)}))")
        return self.pick(
            "red", "blue", lambda: f"(colour {self.item(scope)})", self.of(scope, "(enum red green)"), branch
        )

    def number(self, scope, depth):
        post = self.of(scope, "post")
        leaves = [
            lambda: str(self.rng.randint(-1, 3)),
            lambda: f"(size {self.item(scope)})",
            lambda: f"(size {self.item(scope)})",
            lambda: self.pick("0.5", "2/3", f"(weight {self.item(scope)})"),
            self.of(scope, "(int 0 2)"),
            post and (lambda: f"(height {post()})"),
            "fluents" in self.has and (lambda: self.pick("(fuel)", f"(toll {self.item(scope)})")),
        ]
        if depth <= 0:
            return self.pick(*leaves)

        def sub():
            return self.number(scope, depth - 1)

        def aggregate():
            name, (variables, inner) = self.pick("count", "sum", "min", "max"), self.bind(scope)
            return f"({name} {variables} {(self.condition if name == 'count' else self.number)(inner, depth - 1)})"

        return self.pick(
            *leaves,
            lambda: f"({self.pick('+', '-', '*', 'min', 'max')} {sub()} {sub()})",
            lambda: f"({self.pick('+', '-', '*', 'min', 'max')} {sub()} {sub()})",
            lambda: f"({self.pick('abs', '-')} {sub()})",
            lambda: f"({self.pick('/', 'mod')} {sub()} {self.pick('2', '-3', '0.75')})",
            "faults" in self.has and (lambda: f"({self.pick('/', 'mod')} {sub()} (- (size {self.item(scope)}) 1))"),
            lambda: f"(if {self.condition(scope, depth - 1)} {sub()} {sub()})",
            aggregate,
            "bulk" in self.defined and (lambda: f"(bulk {self.item(scope)} {sub()})"),
        )

    def atom(self, scope):
        return self.pick(
            "(alarm)",
            lambda: f"(lit {self.item(scope)})",
            lambda: f"(marked {self.pick(f'(size {self.item(scope)})', '1')})",
            "relations" in self.has and (lambda: f"(link {self.item(scope)} {self.item(scope)})"),
        )

    def condition(self, scope, depth):
        group = self.of(scope, "(set item)")
        leaves = [
            lambda: self.atom(scope),
            lambda: self.atom(scope),
            lambda: (
                f"({self.pick('<', '<=', '=', '>', '>=')} {self.number(scope, depth - 1)} {self.number(scope, depth - 1)})"
            ),
            lambda: f"(= (colour {self.item(scope)}) {self.colour(scope, depth - 1)})",
            lambda: f"(= {self.item(scope)} {self.item(scope)})",
            lambda: f"(exists (?p - post) (and (= (height ?p) (size {self.item(scope)})) (< (size hub) (height ?p))))",
            self.of(scope, "bool"),
            group and (lambda: f"(member {self.item(scope)} {group()})"),
            "relations" in self.has and (lambda: f"(road {self.item(scope)} {self.item(scope)})"),
            "references" in self.has and (lambda: f"(= (next {self.item(scope)}) none)"),
            "reaches" in self.defined and (lambda: f"(reaches {self.item(scope)} {self.item(scope)})"),
            "ready" in self.defined and (lambda: f"(ready {self.item(scope)})"),
        ]
        if depth <= 0:
            return self.pick(*leaves[:2], *leaves[3:])

        def sub():
            return self.condition(scope, depth - 1)

        def quantified():
            variables, inner = self.bind(scope)
            return f"({self.pick('exists', 'forall')} {variables} {self.condition(inner, depth)})"

        def connective():
            return f"({self.pick('and', 'and', 'or', 'imply')} {sub()} {sub()})"

        return self.pick(
            *leaves, lambda: f"(not {sub()})", lambda: f"(not {sub()})", *[connective] * 4, quantified, quantified
        )

    def update(self, scope):
        item, risky = self.item(scope), "faults" in self.has and self.rng.random() < 0.3
        amount = self.number(scope, 1)
        whole = f"(if (< {amount} 1) {self.rng.randint(0, 2)} (mod (+ (size {item}) 1) 3))"
        return self.pick(
            lambda: self.atom(scope),
            lambda: f"(not {self.atom(scope)})",
            f"(assign (size {item}) {f'(+ 0 {amount})' if risky else whole})",
            f"(increase (size {item}) 1)" if risky else f"(when (> (size {item}) 1) (decrease (size {item}) 1))",
            lambda: f"(assign (colour {item}) {self.colour(scope, 1)})",
            lambda: f"(assign (lit {item}) {self.condition(scope, 1)})",
            f"({self.pick('increase', 'decrease')} (reward) {amount})",
            "references" in self.has and (lambda: f"(assign (next {item}) {self.pick(self.item(scope), 'none')})"),
            "fluents" in self.has and self.pick(f"(assign (fuel) {whole})", "(increase (fuel) 1)"),
            "touch" in self.defined and f"(touch {item} {whole})",
        )

    def effect(self, scope, depth):
        if depth <= 0:
            return self.update(scope)

        def sub():
            return self.effect(scope, depth - 1)

        def each():
            variables, inner = self.bind(scope, ["item"])
            return f"(forall {variables} {self.effect(inner, depth - 1)})"

        def choose():
            variables, inner = self.bind(scope)
            return f"(choose {variables} {self.condition(inner, 1)} {self.effect(inner, depth - 1)})"

        return self.pick(
            lambda: f"(and {sub()} {sub()})",
            lambda: f"(and {sub()} {sub()})",
            lambda: f"(when {self.condition(scope, 2)} {sub()})",
            lambda: f"(probabilistic 0.25 {sub()} {self.pick('1/3', '0.75', '(/ (size hub) 3)')} {sub()})",
            each,
            choose,
            sub,
        )

    def action(self, number):
        declared, scope = [], {}
        for position in range(self.rng.randint(0, 2)):
            scope[f"?a{position}"] = self.pick(
                "item", "item", "item", "(int 0 2)", "bool", "(set item)" * (position == 0)
            )
            declared.append(f"?a{position} - {scope[f'?a{position}']}")
        precondition = self.pick("(and)", lambda: self.condition(scope, 1), lambda: self.condition(scope, 2))
        return f"(:action act{number} :parameters ({' '.join(declared)}) :precondition {precondition} :effect {self.effect(scope, 3)})"

    def definitions(self):
        scope = {"?i": "item", "?n": "(int 0 2)"}
        texts = []
        if {"recursion", "relations"} <= self.has:
            step = "(exists (?m - item) (and (link ?i ?m) (reaches ?m ?j)))"
            texts.append(f"(:derived (reaches ?i ?j - item) (or (road ?i ?j) (and (lit ?i) (= ?i ?j)) {step}))")
            self.defined.add("reaches")
        texts.append(f"(:derived (bulk ?i - item ?n - int) - real {self.number(scope, 2)})")
        self.defined.add("bulk")
        texts.append(f"(:derived (ready ?i - item) {self.condition({'?i': 'item'}, 2)})")
        self.defined.add("ready")
        texts.append(f"(:effect (touch ?i - item ?n - int) {self.effect(scope, 1)})")
        self.defined.add("touch")
        return "\n".join(texts)

    def text(self):
        rng, items = self.rng, ("hub", "a", "b", "c")
        references, relations, fluents = (feature in self.has for feature in ("references", "relations", "fluents"))
        init = [
            f"(= (size {i}) {rng.randint(0, 2)}) (= (weight {i}) {self.pick('0.5', '0.5', '0.5', '1.25')})"
            for i in items
        ]
        init += [f"(= (height p{n}) {rng.randint(0, 3)})" for n in range(7)]
        init += [f"(lit {i})" for i in items if rng.random() < 0.4]
        init += [f"(= (next {i}) {rng.choice(items)})" for i in items if references and rng.random() < 0.9]
        init += [
            f"({p} {i} {j})" for p in ("link", "road") for i in items for j in items if relations and rng.random() < 0.3
        ]
        init += [f"(= (toll {i}) {rng.randint(0, 3)})" for i in items if fluents and rng.random() < 0.85]
        init += ["(= (fuel) 1)"] * (fluents and rng.random() < 0.8)
        return f"""
        (define (domain random)
          (:classes
            (item (size - (int 0 2)) (weight - real) (lit - bool) (colour - (enum red green blue)) {"(next - item)" * references})
            (post (height - (int 0 3))))
          (:constants hub {"a" * ("named" in self.has)} - item)
          (:predicates (alarm) (marked ?n - (int 0 2)) {"(link ?i ?j - item) (road ?i ?j - item)" * relations})
          (:functions {"(fuel) (toll ?i - item)" * fluents})
          {self.definitions()}
          {" ".join(self.action(number) for number in range(3))}
          (:action grow :parameters (?i - item) :effect (assign (size ?i) (mod (+ (size ?i) 1) 3)))
          (:goal (and (marked 2) (alarm) {self.condition({}, 2)}))
          (:terminal (and (marked 0) (not (lit hub)) {self.condition({}, 1)}))
          (:discount 0.5))
        (define (problem one) (:domain random)
          (:objects {"a" * ("named" not in self.has)} b c - item p0 p1 p2 p3 p4 p5 p6 - post)
          (:init {" ".join(init)}))"""
