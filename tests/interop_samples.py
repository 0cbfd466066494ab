"""Small tasks for the tests of environments, play and exports."""

# Crossing needs the key, and jumping ends in the pit half of the time.
BRIDGE = """
(define (domain bridge)
  (:classes (walker (place - (int 0 3)) (has-key fallen - bool)))
  (:constants me - walker)
  (:derived (may-cross ?w - walker) (and (has-key ?w) (< (place ?w) 3)))
  (:action take :precondition (and (= (place me) 0) (not (has-key me))) :effect (has-key me))
  (:action cross :precondition (may-cross me) :effect (increase (place me) 1))
  (:action jump :effect (probabilistic 0.5 (assign (place me) 3) 0.5 (fallen me)))
  (:goal (= (place me) 3))
  (:terminal (fallen me)))
(define (problem short) (:domain bridge) (:init (= (place me) 0)))
"""

DELIVERY = """
(define (domain delivery)
  (:types parcel place)
  (:predicates (at ?p - parcel ?l - place) (road ?a ?b - place) (linked ?a ?b - place))
  (:functions (length ?a ?b - place) (total-cost))
  (:derived (linked ?a ?b - place) (or (road ?a ?b) (exists (?c - place) (and (road ?a ?c) (linked ?c ?b)))))
  (:action carry
    :parameters (?p - parcel ?a ?b - place)
    :precondition (and (at ?p ?a) (road ?a ?b) (or (= ?b shop) (linked ?b shop)))
    :effect (and (not (at ?p ?a)) (at ?p ?b) (increase (total-cost) (length ?a ?b))))
  (:constants shop - place))
(define (problem two) (:domain delivery)
  (:objects box bag - parcel home mill - place)
  (:init (at box home) (at bag mill) (road home mill) (road mill shop) (road home shop)
         (= (length home mill) 2) (= (length mill shop) 3) (= (length home shop) 9))
  (:goal (forall (?p - parcel) (at ?p shop)))
  (:metric minimize (total-cost)))
"""

# Names that are markup, mathematics, comments or keywords somewhere else. The best plan has three steps.
ODD_NAMES = r"""
(define (domain $\frac{$//)
  (:types [bold]größe)
  (:predicates (module ?é - [bold]größe) (a-b) (a_b) (next ?a ?b - [bold]größe))
  (:action end
    :parameters (?é ?e - [bold]größe)
    :precondition (and (module ?é) (next ?é ?e))
    :effect (and (not (module ?é)) (module ?e) (a-b)))
  (:action 2*/x :precondition (module 日本) :effect (a_b))
  (:constants 日本 - [bold]größe))
(define (problem <b>&amp) (:domain $\frac{$//)
  (:objects $\x$ 中国 - [bold]größe)
  (:init (module $\x$) (next $\x$ 中国) (next 中国 日本))
  (:goal (and (a-b) (a_b))))
"""


def switches(count, extra=""):
    """Each toss turns on each switch with probability 1/2. The switches are interchangeable."""
    return f"""
    (define (domain switches)
      (:classes (switch (on - bool)))
      (:action toss :effect (forall (?s - switch) (probabilistic 0.5 (on ?s))))
      (:goal (forall (?s - switch) (on ?s))) {extra})
    (define (problem many) (:domain switches) (:objects {" ".join(f"s{n}" for n in range(count))} - switch))
    """


def lamps(count, extra=""):
    """Interchangeable lamps, and an action for each."""
    return f"""
    (define (domain lamps)
      (:classes (lamp (lit - bool)))
      (:action flip :parameters (?l - lamp) :effect (assign (lit ?l) (not (lit ?l))))
      (:goal (forall (?l - lamp) (lit ?l))) {extra})
    (define (problem many) (:domain lamps) (:objects {" ".join(f"l{n}" for n in range(count))} - lamp))
    """
