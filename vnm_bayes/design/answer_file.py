"""The file in which an interview keeps its answers."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.domain import Domain
from vnm_bayes.data.formats import read_table
from vnm_bayes.data.investment import Investment
from vnm_bayes.data.reading import DOMAIN_COLUMNS, read_choices, saved_domains
from vnm_bayes.errors import InputError
from vnm_bayes.files import atomic

SETTINGS = [*DOMAIN_COLUMNS, "shape", "seed"]


class AnswerFile:
    """The standard table, with the interview's settings and any notes in further columns.

    `saved` holds the answers that were there when it was opened, if any were. If a `domain` is
    given, they must be on it.
    """

    def __init__(self, path: str | PathLike[str], domain: Domain | None) -> None:
        self.path = Path(path).expanduser()
        if self.path.suffix.lower() != ".csv" or not self.path.parent.is_dir():
            raise InputError(f"Cannot save to {path}; name a .csv file in a folder that exists.")
        self._known = self._content()
        self.saved = self._read(domain) if self._known.strip() else None
        self._notes = pd.DataFrame() if self.saved is None else self.saved.columns

    def write(self, choices: Choices, shape: str, seed: int, investment: Investment) -> None:
        if self._content() != self._known:
            raise InputError(
                f"{self.path} has changed since this interview last saved it, perhaps in another "
                "window. Nothing was written; open the interview again to go on from the file."
            )
        settings = dict(zip(SETTINGS, (*choices.domain, shape, seed), strict=True))
        settings |= investment.columns
        content = (
            choices.to_frame().join(self._notes).assign(**settings).to_csv(index=False).encode()
        )
        with atomic(self.path) as scratch:
            scratch.write_bytes(content)
        self._known, self._notes = content, self._notes.head(len(choices))

    def _content(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""

    def _read(self, domain: Domain | None) -> Choices | None:
        table = read_table(self.path, SETTINGS.__contains__)
        if not all(name in table.frame for name in SETTINGS):
            raise InputError(
                f"{self.path} lacks the columns {', '.join(SETTINGS)}, so it was not saved by an "
                "interview; choose another file."
            )
        if table.frame.empty:
            return None
        for saved in saved_domains(table):
            domain = domain or saved
            if not np.allclose(saved, domain, rtol=1e-12, atol=0):
                raise InputError(
                    f"{self.path} holds an interview on the domain {saved}; resume it with that "
                    "domain, or choose another file."
                )
        return read_choices(self.path, domain=domain)
