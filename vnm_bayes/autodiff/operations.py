"""What an instruction can do. Each works on runs of one array of numbers, the memory."""

from enum import IntEnum, auto


class Operation(IntEnum):
    # out += a * b. The three bits say which of out, a and b are vectors, and not single numbers.
    SUM = 0b010
    DOT = 0b011
    SHIFT = 0b100
    SCALE = 0b110
    MULTIPLY = 0b111
    # out += matrix @ a, and out += a @ matrix
    SPARSE = auto()
    DENSE = auto()
    # out = f(a), and b = f'(a)
    RECIPROCAL = auto()
    EXP = auto()
    LOG = auto()
    SOFTPLUS = auto()
    EXPM1 = auto()
    LOG1P = auto()
    ERFCX = auto()
    # out = f(a), with no gradient
    POSITIVE = auto()
    MAX = auto()


# An instruction is (operation, length, out, a, b, rows, columns). Only DENSE has the last two.
WIDTH = 7
# A program starts with the size of its memory; then where its instructions start and end; and
# then the place and the number of its constants, of its outputs, and of its gradient's entries.
HEADER = 10
