; Visit every cell of a grid.
(define (domain visitall)
  (:requirements :strips :typing)
  (:types cell)
  (:predicates (here ?c - cell) (beside ?a ?b - cell) (seen ?c - cell))
  (:action step :parameters (?from ?to - cell)
    :precondition (and (here ?from) (beside ?from ?to))
    :effect (and (not (here ?from)) (here ?to) (seen ?to))))
