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
    # out += memory[indices], and memory[indices] += a
    GATHER = auto()
    SCATTER = auto()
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


class Field(IntEnum):
    """The numbers that a program starts with. The memory holds the constants, then the point."""

    MEMORY_SIZE = 0
    CODE_START = auto()
    CODE_END = auto()
    CONSTANTS_START = auto()
    N_CONSTANTS = auto()
    OUTPUTS_START = auto()
    N_OUTPUTS = auto()
    GRADIENT_START = auto()
    POINT_SIZE = auto()


# The header's length is even, so that the doubles after it are aligned.
HEADER = len(Field) + len(Field) % 2
# An instruction is (operation, length, out, a, b, rows, columns). Only DENSE has the last two.
WIDTH = 7
