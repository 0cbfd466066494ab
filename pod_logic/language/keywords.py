"""The language's own words."""

KINDS = ("domain", "problem", "options")

SETTINGS = (":goal", ":terminal", ":start", ":discount", ":goal-reward", ":metric", ":legend")
DOMAIN_SECTIONS = (":types", ":classes", ":constants", ":predicates", ":functions", ":derived", ":effect", ":action")
PROBLEM_SECTIONS = (":domain", ":objects", ":init", ":map", ":parameters", ":scatter")
OPTIONS_SECTIONS = (":domain", ":derived", ":option")
SECTIONS = {
    "domain": (":requirements", *DOMAIN_SECTIONS, *SETTINGS),
    "problem": (":requirements", *PROBLEM_SECTIONS, *SETTINGS),
    "options": (":requirements", *OPTIONS_SECTIONS),
}
ACTION_PARTS = (":parameters", ":vars", ":precondition", ":effect")

CONNECTIVES = ("and", "or", "not", "imply")
AGGREGATES = ("count", "sum", "min", "max")
TYPE_WORDS = ("int", "enum", "set", "either")
EFFECT_WORDS = ("when", "probabilistic", "choose", "assign", "increase", "decrease", "scale-up", "scale-down")

_CONSTRAINTS = ("always", "sometime", "within", "at-most-once", "sometime-after", "sometime-before", "always-within")
# What other dialects have, by the word that gives it away.
UNSUPPORTED = {
    **dict.fromkeys((":durative-action", ":duration"), "durative actions"),
    ":process": "processes",
    ":event": "events",
    **dict.fromkeys((":constraints", ":safety", "hold-during", "hold-after", *_CONSTRAINTS), "trajectory constraints"),
    **dict.fromkeys(("preference", "is-violated"), "preferences"),
    **dict.fromkeys(("oneof", "unknown"), "non-deterministic choices without probabilities"),
    **dict.fromkeys((":observe", ":sensor"), "partial observability"),
    **dict.fromkeys((":task", ":method", ":htn", ":expansion"), "hierarchical tasks"),
    **dict.fromkeys((":agent", ":private"), "multi-agent planning"),
    **dict.fromkeys((":extends", ":situation"), "inheritance between definitions"),
    ":axiom": "PDDL 1.2 axioms (use :derived)",
    ":timeless": "timeless facts (put them in :init)",
    ":horizon": "finite horizons",
}


def refusal(word: str) -> str:
    return f"'{word}' is not supported: pod_logic has no {UNSUPPORTED[word]}"
