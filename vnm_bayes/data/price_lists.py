"""Price lists: rows of choices, down which one option keeps gaining on the other."""

import numpy as np

from vnm_bayes.arrays import Floats
from vnm_bayes.data.choices import Choices
from vnm_bayes.data.codes import loose_code
from vnm_bayes.data.labels import label_key
from vnm_bayes.data.lottery import Lottery
from vnm_bayes.data.tables import BLANKS, Table, distinct
from vnm_bayes.errors import InputError, check_positive

NEVER = "never"


def holt_laury(scale: float = 1.0) -> Choices:
    """Return the ten paired lotteries of Holt and Laury (2002).

    In row k, each option pays its higher prize with probability k / 10. A pays 2.00 or 1.60, and B
    pays 3.85 or 0.10. Someone who is neutral to risk takes A four times, and switches at row 5.
    The source is "Risk aversion and incentive effects", American Economic Review 92(5).

    Parameters
    ----------
    scale : float
        A factor for every prize.

    Returns
    -------
    Choices
        Unanswered questions.

    Examples
    --------
    >>> vb.holt_laury(scale=20)[0]
    Question(a=Lottery({32: 0.9, 40: 0.1}), b=Lottery({2: 0.9, 77: 0.1}))
    """
    check_positive("scale", scale)
    a_high, a_low, b_high, b_low = np.array([200, 160, 385, 10]) * scale / 100
    chances = [(k / 10, (10 - k) / 10) for k in range(1, 11)]
    return Choices.from_questions(
        (Lottery({a_high: p, a_low: q}), Lottery({b_high: p, b_low: q})) for p, q in chances
    )


def switch_codes(rows: int, offset: int = 0) -> dict[str, int]:
    """The row of the switch for each way of writing it, such as 5, "Row 5" or "never"."""
    numbers = {str(row - offset): row for row in range(1, rows + 2)}
    return numbers | {f"row {code}": row for code, row in numbers.items()} | {NEVER: rows + 1}


def switch_answers(table: Table, column: str, rows: Choices, offset: int) -> Floats:
    """The answers, of shape (people, rows), of those who switch at a column's row plus `offset`."""
    means = (rows.outcomes * rows.probabilities).sum(axis=-1)
    gains = np.diff(means[:, 1] - means[:, 0])
    towards_b = (gains > 0).all()
    if not (towards_b or (gains < 0).all()):
        raise InputError(
            f"The {len(rows)} questions of {column!r} are no price list, down which one option's "
            "mean keeps gaining on the other's. Put them in the order in which they were shown, "
            "and tell several lists apart by a column 'list'."
        )
    past_the_end, blanks = len(rows) + 1, set(map(loose_code, BLANKS))
    codes = switch_codes(len(rows), offset)
    positions, cells = distinct(table.frame[column])
    answers = np.full((len(cells) + 1, len(rows)), np.nan)
    for position, cell in enumerate(cells):
        if loose_code(cell) in codes:
            switched = np.arange(1, past_the_end) >= codes[loose_code(cell)]
            answers[position] = switched != towards_b
        elif loose_code(cell) not in blanks:
            count = f" If it counts the rows before the switch, give switch='{column}+1'."
            raise InputError(
                f"{table.place(int(np.argmax(positions == position)))}: {label_key(cell)!r} in "
                f"column {column!r} is not from {1 - offset} to {len(rows) - offset}, nor "
                f"{past_the_end - offset} or {NEVER!r} for no switch. Correct or clear it."
                + (count if not offset else "")
            )
    return answers[positions]
