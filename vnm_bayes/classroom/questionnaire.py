"""A questionnaire as one web page, which also keeps what is needed to read its codes."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Self

import jinja2
import numpy as np
import pandas as pd

from vnm_bayes.classroom import codes
from vnm_bayes.classroom.hand_ins import read_hand_ins
from vnm_bayes.data.choices import Choices, answer_share, check_choices
from vnm_bayes.data.lottery import Lottery
from vnm_bayes.data.surveys import answered_by_each
from vnm_bayes.design.wording import Wording
from vnm_bayes.errors import InputError
from vnm_bayes.files import atomic, real_path

MOST_QUESTIONS = 200
SAVED = re.compile(rb'<script type="application/json" id="questionnaire">(.*?)</script>', re.DOTALL)


@dataclass(frozen=True, eq=False)
class Questionnaire:
    """Questions for a class, as a page that needs no server and ends with a code to hand in.

    Attributes
    ----------
    questions : Choices
        At most 200, in the order in which they are asked. Any answers are ignored.
    title : str
        The page's heading.
    currency : str
        The sign or the name of the money, such as ``"$"`` or ``"points"``.

    Examples
    --------
    >>> page = vb.Questionnaire(vb.holt_laury(scale=20), currency="$")
    >>> page.save(folder / "questionnaire.html")
    >>> _ = (folder / "codes.txt").write_text(page.code("s01", "AAAABBBBBB"))
    >>> vb.Questionnaire.load(folder / "questionnaire.html").read_codes(folder / "codes.txt")
    <Choices: 10 answers on 4 outcomes in (2, 77)>
    """

    questions: Choices
    _: KW_ONLY
    title: str = "Which would you rather have?"
    currency: str = ""

    def __post_init__(self) -> None:
        check_choices(self.questions, "questions")
        check_length(len(self.questions))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page. Keep it: the codes cannot be read without its questions.

        Parameters
        ----------
        path : path
            The file to write. One that exists is replaced only if it has the same questions.
        """
        try:
            replaceable = not real_path(path).exists() or self.load(path)._key == self._key
        except InputError:
            replaceable = False
        if not replaceable:
            raise InputError(
                f"{path} exists, and does not hold these questions. Codes can be read only with "
                "the page that made them, so give another name, or delete that file."
            )
        saved = {
            "key": self._key,
            "title": self.title,
            "currency": self.currency,
            "domain": self.questions.domain,
            "questions": self._branches,
        }
        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
        page = pages.get_template("page.html").render(saved=saved, codes=codes, money=self._money)
        with atomic(path) as scratch:
            scratch.write_text(page, "utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a page that `save` or ``vnm-bayes questionnaire`` wrote.

        Parameters
        ----------
        path : path
            The page.

        Returns
        -------
        Questionnaire
            With the page's questions.
        """
        try:
            saved = json.loads(SAVED.findall(real_path(path).read_bytes())[0])
            pairs = [(Lottery(dict(a)), Lottery(dict(b))) for a, b in saved["questions"]]
            questions = Choices.from_questions(pairs, domain=saved["domain"])
            return cls(questions, title=saved["title"], currency=saved["currency"])
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        except (ValueError, LookupError, TypeError):
            raise InputError(
                f"{path} is not a page that `vnm-bayes questionnaire` wrote, or has been damaged. "
                "Give the page that the class answered."
            ) from None

    def code(self, person: str, answers: Sequence[str]) -> str:
        """Return the code that the page would show, as for a simulated student.

        Parameters
        ----------
        person : str
            The id: up to 20 letters and digits. Letters become capitals.
        answers : sequence of str
            ``"A"`` or ``"B"`` for each question.

        Returns
        -------
        str
            The id, the answers at five to a character, and four characters that check them all.

        Examples
        --------
        >>> vb.Questionnaire(vb.holt_laury()).code("s01", "AAAABBBBBB")
        'S01-Y0...'
        """
        shares = [answer_share(answer, f"Question {k}") for k, answer in enumerate(answers, 1)]
        if len(shares) != len(self.questions) or not set(shares) <= {0, 1}:
            raise InputError(f"Give 'A' or 'B' for each of the {len(self.questions)} questions.")
        if not re.fullmatch(codes.ID, str(person)):
            raise InputError(f"person={person!r} is no id; use up to 20 letters and digits.")
        return codes.encode(self._key, str(person), tuple(map(bool, shares)))

    def read_codes(self, path: str | PathLike[str], *, encoding: str | None = None) -> Choices:
        """Turn the codes that a class handed in into their choices.

        Parameters
        ----------
        path : path
            A text, CSV or ``.xlsx`` file with a code on each line. A heading, and other columns,
            are passed over. A code that is there twice counts once.
        encoding : str, optional
            Of a text file that is not UTF-8.

        Returns
        -------
        Choices
            With each code's id as its ``person``.

        Raises
        ------
        InputError
            Listing the lines whose codes are mistyped, or are from another questionnaire.
        """
        decode = partial(codes.decode, self._key, len(self.questions))
        people = read_hand_ins(Path(path).expanduser(), decode, encoding)
        answers = np.array(list(people.values()), dtype=float)
        return answered_by_each(self.questions, answers, pd.DataFrame({"person": list(people)}))

    @cached_property
    def _branches(self) -> list[list[list[list[float]]]]:
        """By question and side, each outcome with its probability, the best first."""
        return [
            [np.c_[one.outcomes, one.probabilities][::-1].tolist() for one in question]
            for question in self.questions
        ]

    @cached_property
    def _key(self) -> str:
        """Identifies the questions, to six digits, so that a code fits no other questionnaire."""
        sides = (side for question in self._branches for side in question)
        text = "|".join(" ".join(f"{x:.6g}:{p:.6g}" for x, p in side) for side in sides)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def _money(self, amount: float) -> str:
        text = Wording(self.currency).money(abs(amount))
        return f"Lose {text}" if amount < 0 else text


def check_length(questions: int) -> None:
    if not 1 <= questions <= MOST_QUESTIONS:
        raise InputError(f"A page holds 1 to {MOST_QUESTIONS} questions, and not {questions:,}.")
