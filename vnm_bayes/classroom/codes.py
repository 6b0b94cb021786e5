"""The code that a student hands in: an id, five answers to a character, and a checksum.

page.js writes the same codes, and a test in a browser holds the two equal.
"""

import math
import re
import textwrap
import unicodedata

# Whether A was chosen, in each question.
type Answers = tuple[bool, ...]
type HandIn = tuple[str, Answers]

# Crockford's base 32, which has no letter that passes for a digit.
ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
LOOK_ALIKES = str.maketrans("OIL", "011")
ID = "[A-Za-z0-9]{1,20}"
CHECK_CHARACTERS = 4
# The largest prime that fits in those. A remainder by it changes with any one character, and with
# any swap of two neighbours.
PRIME = 1_048_573


def encode(key: str, person: str, chose_a: Answers) -> str:
    """The code of a person's answers to the questionnaire that `key` identifies."""
    bits = "".join("1" if answer else "0" for answer in chose_a)
    answers = _characters(bits)
    body = answers + _checksum(key + person.upper() + answers)
    return "-".join([person.upper(), *textwrap.wrap(body, 4)])


def decode(key: str, questions: int, text: str) -> HandIn | None:
    """The person and their answers, or None if the text is no valid code.

    Letter case, spaces and dashes do not matter.
    """
    text = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text)).upper()
    length = math.ceil(questions / 5) + CHECK_CHARACTERS
    person, body = text[:-length], text[-length:].translate(LOOK_ALIKES)
    answers, check = body[:-CHECK_CHARACTERS], body[-CHECK_CHARACTERS:]
    if not (re.fullmatch(ID, person) and set(body) <= set(ALPHABET)):
        return None
    if check != _checksum(key + person + answers):
        return None
    bits = "".join(f"{ALPHABET.index(character):05b}" for character in answers)
    return person, tuple(bit == "1" for bit in bits[:questions])


def _characters(bits: str) -> str:
    return "".join(ALPHABET[int(five.ljust(5, "0"), 2)] for five in textwrap.wrap(bits, 5))


def _checksum(text: str) -> str:
    return _characters(f"{int.from_bytes(text.encode()) % PRIME:0{5 * CHECK_CHARACTERS}b}")
