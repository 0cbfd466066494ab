"""The register machine. Each instruction works on a whole batch of states, one in each lane."""

from typing import NamedTuple

from pod_logic.engine.jit import helper, kernel
from pod_logic.engine.kernels.bits import Array, as_bits, as_float, unsigned

LANES = 64
# Integers stay below this, so that adding two of them cannot wrap.
MAGNITUDE = 2**61

(LOAD, CHOICE, FIELD, DIFFERENCE, DEPOSIT, LOOKUP, SELECT, AND, OR, XOR, EQUAL, LESS, ADD, SUBTRACT, MULTIPLY) = range(
    15
)
(MIN, MAX, DIVIDE, MODULO, CHECKED_ADD, CHECKED_MULTIPLY, RATIO, REAL_ADD, REAL_MULTIPLY) = range(15, 24)


class Machine(NamedTuple):
    code: Array  # [instruction, (operation, result, a, b, c)]
    segments: Array  # [segment + 1, (first instruction, first output)]
    outputs: Array  # [output, (register, word of the state that it changes)]
    tables: Array
    strata: Array  # the segments that compute recursive predicates, in order
    registers: Array  # [register, lane]; the first hold constants
    columns: Array  # [word, lane]: the batch, then its recursive predicates
    choices: Array  # [lottery, lane]: the branch taken, or -1
    overflow: Array  # [1]


@helper
def run(machine: Machine, segment: int, lanes: Array, n: int) -> None:
    """Run one segment on the states `lanes[:n]` of the batch."""
    code, registers = machine.code, machine.registers
    for at in range(machine.segments[segment, 0], machine.segments[segment + 1, 0]):
        operation, p, q, r = code[at, 0], code[at, 2], code[at, 3], code[at, 4]
        out = registers[code[at, 1]]
        if operation == LOAD:
            column = machine.columns[p]
            for i in range(n):
                out[i] = column[unsigned(lanes[i])]
            continue
        if operation == CHOICE:
            column = machine.choices[p]
            for i in range(n):
                out[i] = column[i]
            continue
        a = registers[p]
        if operation == FIELD:
            for i in range(n):
                out[i] = (a[i] >> (q & 63)) & r
            continue
        if operation == DIFFERENCE:
            for i in range(n):
                out[i] = (a[i] ^ q) & r
            continue
        if operation == LOOKUP:
            for i in range(n):
                out[i] = machine.tables[unsigned(q + a[i])]
            continue
        b = registers[q]
        if operation == DEPOSIT:
            for i in range(n):
                out[i] = a[i] | (b[i] << (r & 63))
        elif operation == SELECT:
            c = registers[r]
            for i in range(n):
                out[i] = c[i] ^ ((b[i] ^ c[i]) & -a[i])
        elif operation == AND:
            for i in range(n):
                out[i] = a[i] & b[i]
        elif operation == OR:
            for i in range(n):
                out[i] = a[i] | b[i]
        elif operation == XOR:
            for i in range(n):
                out[i] = a[i] ^ b[i]
        elif operation == EQUAL:
            for i in range(n):
                out[i] = a[i] == b[i]
        elif operation == LESS:
            for i in range(n):
                out[i] = a[i] < b[i]
        elif operation == ADD:
            for i in range(n):
                out[i] = a[i] + b[i]
        elif operation == SUBTRACT:
            for i in range(n):
                out[i] = a[i] - b[i]
        elif operation == MIN:
            for i in range(n):
                out[i] = min(a[i], b[i])
        elif operation == MAX:
            for i in range(n):
                out[i] = max(a[i], b[i])
        elif operation == MULTIPLY:
            for i in range(n):
                out[i] = a[i] * b[i]
        else:
            for i in range(n):
                out[i] = _rare(operation, a[i], b[i], machine.overflow)


@helper
def _rare(operation: int, a: int, b: int, overflow: Array) -> int:
    if operation == REAL_ADD:
        return as_bits(as_float(a) + as_float(b))
    if operation == REAL_MULTIPLY:
        return as_bits(as_float(a) * as_float(b))
    if operation == RATIO:
        return as_bits(a / b)
    if operation == DIVIDE:
        return a // b
    if operation == MODULO:
        return a % b
    if abs(float(a) + float(b) if operation == CHECKED_ADD else float(a) * float(b)) >= MAGNITUDE:
        overflow[0] = 1
        return 0
    return a + b if operation == CHECKED_ADD else a * b


@helper
def derive(machine: Machine, width: int, lanes: Array, n: int) -> int:
    """Fill the words after the state's `width` with the recursive predicates. Return a lane that fails, or -1."""
    columns = machine.columns
    for word in range(width, len(columns)):
        for i in range(n):
            columns[word, i] = 0
    for segment in machine.strata:
        first = machine.segments[segment, 1]
        grown = 1
        while grown:
            grown = 0
            run(machine, segment, lanes, n)
            for output in range(first + 1, machine.segments[segment + 1, 1]):
                register, word = machine.outputs[output, 0], machine.outputs[output, 1]
                for i in range(n):
                    grown |= machine.registers[register, i] & ~columns[word, i]
                    columns[word, i] |= machine.registers[register, i]
        for i in range(n):
            if machine.registers[machine.outputs[first, 0], i]:
                return i
    return -1


@kernel
def evaluate(machine: Machine, segment: int, states: Array, lanes: Array, results: Array) -> int:
    """Fill `results[state, output]`. Return a state where a recursive predicate fails, or -1."""
    first = machine.segments[segment, 1]
    for start in range(0, len(states), LANES):
        n = min(LANES, len(states) - start)
        for i in range(n):
            lanes[i] = i
            for word in range(states.shape[1]):
                machine.columns[word, i] = states[start + i, word]
        failed = derive(machine, states.shape[1], lanes, n)
        if failed >= 0:
            return start + failed
        run(machine, segment, lanes, n)
        for output in range(results.shape[1]):
            register = machine.outputs[first + output, 0]
            for i in range(n):
                results[start + i, output] = machine.registers[register, i]
    return -1
