"""Random problems of the domains in this folder. A generator takes a size and gives objects, facts and goals."""

from itertools import combinations, pairwise
from math import isqrt
from pathlib import Path
from random import Random

FOLDER = Path(__file__).parent


def names(stem, count):
    return [f"{stem}{n}" for n in range(count)]


def each(predicate, objects):
    return [(predicate, name) for name in objects]


def scattered(predicate, objects, places, rng):
    return [(predicate, name, rng.choice(places)) for name in objects]


def errands(predicate, objects, places, rng):
    """Where each object starts, and another place where it belongs."""
    trips = {name: rng.sample(places, 2) for name in objects}
    return ([(predicate, name, trip[end]) for name, trip in trips.items()] for end in (0, 1))


def network(places, rng):
    """The two-way roads of a random tree with a few short cuts."""
    roads = {(place, rng.choice(places[max(n - 3, 0) : n])) for n, place in enumerate(places) if n}
    roads |= {tuple(rng.sample(places, 2)) for _ in range(len(places) // 4)}
    return sorted(roads | {(b, a) for a, b in roads})


def gripper(size, rng):
    balls, rooms, hands = names("ball", size), names("room", 3 + size // 100), ["left", "right"]
    start, goal = errands("lies", balls, rooms, rng)
    kinds = [*each("ball", balls), *each("room", rooms), *each("hand", hands)]
    return {"": balls + rooms + hands}, [*kinds, *each("empty", hands), ("robot-in", rooms[0]), *start], goal


def miconic(size, rng):
    riders, floors = names("rider", size), names("floor", max(size, 5))
    start, ends = errands("waits", riders, floors, rng)
    facts = [("lift", floors[0]), *start, *(("wants", *end[1:]) for end in ends)]
    facts += [("below", *pair) for pair in combinations(floors, 2)]
    return {"rider": riders, "floor": floors}, facts, each("arrived", riders)


def ferry(size, rng):
    cars, ports = names("car", size), names("port", max(size, 5))
    start, goal = errands("parked", cars, ports, rng)
    return {"car": cars, "port": ports}, [("moored", ports[0]), *start], goal


def spanner(size, rng):
    tools, nuts, spots = names("tool", size), names("nut", size), names("spot", max(size, 6))
    facts = [("in", "sam", spots[0]), *(("leads", *pair) for pair in pairwise(spots)), *each("whole", tools)]
    facts += [*scattered("in", tools, spots[1:-1], rng), *scattered("in", nuts, spots[-1:], rng), *each("slack", nuts)]
    return {"worker": ["sam"], "tool": tools, "nut": nuts, "spot": spots}, facts, each("tight", nuts)


def towers(things, count, rng):
    piles = [[] for _ in range(count)]
    for thing in rng.sample(things, len(things)):
        rng.choice(piles).append(thing)
    return piles


def blocks(size, rng):
    things = names("block", size)
    start, end = ([pile for pile in towers(things, count, rng) if pile] for count in (isqrt(size), 1 + size // 6))
    links = [[("on", upper, lower) for pile in piles for lower, upper in pairwise(pile)] for piles in (start, end)]
    facts = [("idle",), *links[0], *(("grounded", pile[0]) for pile in start), *(("top", pile[-1]) for pile in start)]
    return {"block": things}, facts, links[1]


def logistics(size, rng):
    count = 2 + size // 10
    parcels, towns, vans, planes = names("parcel", size), names("town", count), names("van", count), ["plane0"]
    planes += names("jet", size // 20)
    airfields, depots = names("airfield", count), names("depot", count * (1 if size < 3 else 2))
    start, goal = errands("at", parcels, airfields + depots, rng)
    facts = [("part-of", site, towns[n % count]) for n, site in enumerate(airfields + depots)]
    facts += [*(("at", van, depot) for van, depot in zip(vans, depots)), *scattered("at", planes, airfields, rng)]
    objects = {"parcel": parcels, "town": towns, "van": vans, "plane": planes, "airfield": airfields, "site": depots}
    return objects, facts + start, goal


def visitall(size, rng):
    width = isqrt(size)
    cells = names("cell", size // width * width)
    edges = [(a, b) for n, (a, b) in enumerate(pairwise(cells), 1) if n % width] + list(zip(cells, cells[width:]))
    first = rng.choice(cells)
    facts = [("beside", *pair) for a, b in edges for pair in ((a, b), (b, a))]
    return {"cell": cells}, [*facts, ("here", first), ("seen", first)], each("seen", cells)


def transport(size, rng):
    crates, sites, amounts = names("crate", size), names("site", max(size // 2, 5)), names("amount", 3)
    lorries = names("lorry", 2 if size == 2 else 1 + size // 20)
    start, goal = errands("at", crates, sites, rng)
    facts = [*(("road", *pair) for pair in network(sites, rng)), *(("one-more", *pair) for pair in pairwise(amounts))]
    facts += [*scattered("at", lorries, sites, rng), *scattered("space", lorries, amounts[1:], rng)]
    return {"crate": crates, "site": sites, "lorry": lorries, "amount": amounts}, facts + start, goal


def satellite(size, rng):
    crafts, bands = names("craft", 2 if size == 2 else 1 + size // 20), names("band", 2 + size // 20)
    cameras, stars = names("camera", len(crafts) + len(bands) - 1), names("star", max(size, 3))
    facts = [("carries", crafts[n % len(crafts)], camera) for n, camera in enumerate(cameras)]
    facts += [("sees", camera, bands[n % len(bands)]) for n, camera in enumerate(cameras)]
    facts += [*scattered("guide", cameras, stars, rng), *scattered("faces", crafts, stars, rng)]
    goal = [("taken", star, bands[n % len(bands)]) for n, star in enumerate(stars[:size])]
    goal += scattered("faces", crafts[:1], stars, rng)
    objects = {"craft": crafts, "camera": cameras, "band": bands, "star": stars}
    return objects, facts + each("spare-power", crafts), goal


def rovers(size, rng):
    crew, spots = names("rover", 2 + size // 20), names("spot", max(2 * size, 5))
    samples = rng.sample(spots, size)
    facts = [("path", rover, *pair) for rover in crew for pair in network(rng.sample(spots, len(spots)), rng)]
    facts += [*scattered("at", crew, spots, rng), *each("clean", crew), *each("digs", crew[size % 2 :])]
    facts += [*each("sample", samples), *each("in-sight", rng.sample(spots, 2))]
    return {"rover": crew, "spot": spots}, facts, each("sent", samples)


def childsnack(size, rng):
    children, breads, snacks = names("child", size), names("bread", size), names("snack", size)
    trays, rooms = names("tray", 1 + size // 20), names("room", 2 + size // 20)
    facts = [*each("fresh", breads), *each("unmade", snacks), *scattered("at", trays, ["kitchen"], rng)]
    facts += [*each("allergic", rng.sample(children, size // 2)), *each("safe-bread", rng.sample(breads, size // 2))]
    objects = {"child": children, "bread": breads, "snack": snacks, "tray": trays, "room": rooms}
    return objects, facts + scattered("sits", children, rooms, rng), each("fed", children)


def briefcase(size, rng):
    items, rooms = names("item", size), names("room", max(size, 4))
    start, goal = errands("at", items, rooms, rng)
    return {"item": items, "room": rooms}, [("case-in", rooms[0]), *start], [*goal, ("case-in", rng.choice(rooms))]


def depots(size, rng):
    count = 3 + size // 5
    crates, yards, cranes, pallets = names("crate", size), *(names(s, count) for s in ("yard", "crane", "pallet"))
    start, end = ([[pallet, *pile] for pallet, pile in zip(pallets, towers(crates, count, rng))] for _ in range(2))
    links = [[("on", upper, lower) for pile in piles for lower, upper in pairwise(pile)] for piles in (start, end)]
    facts = [("at", item, yard) for pile, crane, yard in zip(start, cranes, yards) for item in (*pile, crane)]
    facts += [("at", "lorry0", yards[0]), *each("idle", cranes), *(("top", pile[-1]) for pile in start), *links[0]]
    return {"crate": crates, "yard": yards, "crane": cranes, "pallet": pallets, "lorry": ["lorry0"]}, facts, links[1]


# Each generator, with the sizes of its sources and of its largest target.
FAMILIES = {
    "gripper": (gripper, (3, 4, 5), 1000),
    "miconic": (miconic, (2, 3, 4), 1000),
    "ferry": (ferry, (2, 3, 4), 1000),
    "spanner": (spanner, (2, 3, 4), 1000),
    "blocks": (blocks, (4, 5, 6), 200),
    "logistics": (logistics, (1, 2, 3), 200),
    "visitall": (visitall, (6, 9, 12), 900),
    "transport": (transport, (2, 3, 4), 200),
    "satellite": (satellite, (2, 3, 4), 200),
    "rovers": (rovers, (2, 3, 4), 200),
    "childsnack": (childsnack, (2, 3, 4), 200),
    "briefcase": (briefcase, (2, 3, 4), 200),
    "depots": (depots, (2, 3, 4), 30),
}


def problem(family, size, seed):
    """The text of a problem. The goal never holds from the start."""
    rng = Random(f"{family} {size} {seed}")
    objects, facts, goal = {}, [], []
    while set(goal) <= set(facts):
        objects, facts, goal = FAMILIES[family][0](size, rng)
    declared = "\n".join(" ".join(group) + (f" - {kind}" if kind else "") for kind, group in objects.items())
    init, wanted = ("\n".join(f"({' '.join(atom)})" for atom in atoms) for atoms in (facts, goal))
    return (
        f"(define (problem {family}-{size}-{seed}) (:domain {family})\n"
        f"(:objects {declared})\n(:init {init})\n(:goal (and {wanted})))\n"
    )
