"""Tasks small enough to work out on paper."""

from itertools import pairwise

import pod_logic as pod

LAMPS = """
(define (domain lamps)
  (:classes (lamp (lit - bool)) (bell (rung - bool)))
  (:action light :parameters (?l - lamp) :precondition (not (lit ?l)) :effect (lit ?l))
  (:action ring :parameters (?b - bell) :precondition (not (rung ?b)) :effect (rung ?b))
  (:goal (and (forall (?l - lamp) (lit ?l)) (forall (?b - bell) (rung ?b)))))
"""

# The walker must reach the flag. A coin can be flipped, which helps nothing.
CORRIDOR = """
(define (domain corridor)
  (:classes (walker (x - (int 0 4))) (flag (at - (int 0 4))) (coin (heads - bool)))
  (:constants me - walker)
  (:action left :precondition (> (x me) 0) :effect (decrease (x me) 1))
  (:action right :precondition (< (x me) 4) :effect (increase (x me) 1))
  (:action flip :effect (forall (?c - coin) (assign (heads ?c) (not (heads ?c)))))
  (:goal (exists (?f - flag) (= (at ?f) (x me)))))
"""

PARCELS = """
(define (domain parcels)
  (:predicates (town ?t) (parcel ?p) (road ?a ?b) (van-in ?t) (in ?p ?t) (aboard ?p))
  (:action drive :parameters (?a ?b) :precondition (and (van-in ?a) (road ?a ?b))
    :effect (and (not (van-in ?a)) (van-in ?b)))
  (:action load :parameters (?p ?t) :precondition (and (in ?p ?t) (van-in ?t)) :effect (and (not (in ?p ?t)) (aboard ?p)))
  (:action unload :parameters (?p ?t) :precondition (and (aboard ?p) (van-in ?t)) :effect (and (in ?p ?t) (not (aboard ?p)))))
"""


def lamps(count, bells=0):
    objects = "".join(f" l{n} - lamp" for n in range(count)) + "".join(f" b{n} - bell" for n in range(bells))
    return pod.loads(f"{LAMPS} (define (problem lamps-{count}) (:domain lamps) (:objects {objects}))")


def corridor(flag, coins=0):
    """Starts anywhere but on the flag."""
    objects = "".join(f" c{n} - coin" for n in range(coins))
    return pod.loads(f"""{CORRIDOR}
        (define (problem to-{flag}) (:domain corridor) (:objects f - flag {objects}) (:init (= (at f) {flag}))
          (:start (choose (?x - (int 0 4)) (not (= ?x {flag})) (assign (x me) ?x))))""")


def parcels(count, towns=("east", "west"), both_ways=True):
    """Every parcel goes from the first town to the last, along a line of roads."""
    names = [f"p{n}" for n in range(count)]
    facts = [f"(town {town})" for town in towns] + [f"(parcel {p}) (in {p} {towns[0]})" for p in names]
    facts += [f"(road {a} {b})" + f"(road {b} {a})" * both_ways for a, b in pairwise(towns)]
    return pod.loads(f"""{PARCELS}
        (define (problem parcels-{count}) (:domain parcels) (:objects {" ".join([*towns, *names])})
          (:init (van-in {towns[0]}) {" ".join(facts)})
          (:goal (and {" ".join(f"(in {p} {towns[-1]})" for p in names)})))""")


def single(domain, problem="", **options):
    """A task from the sections of a domain and of its problem."""
    return pod.loads(f"(define (domain d) {domain}) (define (problem p) (:domain d) {problem})", **options)
