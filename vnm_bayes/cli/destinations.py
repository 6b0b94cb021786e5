"""Where the commands write: never over an input, and never among another run's results."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from vnm_bayes.errors import InputError
from vnm_bayes.files import atomic, real_path

# All that a command may write to its folder. Every run writes the first, which marks its folder.
FIT_FILES = (
    "report.html",
    "estimates.csv",
    "people.csv",
    "mle.nc",
    "posterior.nc",
    "population.nc",
)
CLASS_FILES = ("report.html", "choices.csv", "people.csv", "population.nc")
PAPER_FILES = ("figure-2.png", "figure-3.png", "figure-4.png", "means.csv", "runs.csv")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """Refuse a file that is an input, another output, or part of a fit's results."""
    taken = list(filter(None, inputs))
    for output in filter(None, outputs):
        _check_distinct(output, taken)
        folder = real_path(output).parent
        if os.path.exists(folder / FIT_FILES[0]) and any(
            _same_file(output, folder / name) for name in FIT_FILES
        ):
            raise InputError(f"{output} belongs to the results of a fit; choose another name.")
        taken.append(output)


@dataclass(frozen=True)
class ResultFolder:
    """The folder for a run's `files`: the one `given`, or else a new one named after the run."""

    given: str | None
    name: str
    files: Sequence[str]
    possible_files: Sequence[str]

    def check(self, inputs: Sequence[str | os.PathLike[str]] = ()) -> None:
        """Refuse a folder in which the run would destroy data, or leave older results behind."""
        if not self.given:
            return
        folder = real_path(self.given)
        present = [name for name in self.possible_files if os.path.exists(folder / name)]
        for name in present:
            if name not in self.files:
                raise InputError(
                    f"{self.given} holds an earlier {name}, which would not match the new results. "
                    "Give another --out, or remove that file."
                )
            _check_distinct(Path(self.given, name), inputs)
        if present and self.possible_files[0] not in present:
            raise InputError(
                f"{self.given} holds a {present[0]} that seems to be no earlier result, and would "
                "be replaced. Give another --out, or move that file."
            )

    @contextmanager
    def writing(self) -> Iterator[dict[str, Path]]:
        """Yield a scratch path for each file. None is put in place until all are written."""
        self.check()  # again, as another run may have finished meanwhile
        try:
            folder = self._make()
        except OSError as error:
            raise InputError(
                f"Cannot make {error.filename}: {error.strerror}. Give another --out."
            ) from None
        with ExitStack() as stack:
            yield {name: stack.enter_context(atomic(folder / name)) for name in self.files}
        print(f"Wrote {', '.join(self.files)} to {folder}")

    def _make(self) -> Path:
        if self.given:
            folder = real_path(self.given)
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        stem, numbers = "vnm-bayes-" + re.sub(r"[^\w.-]+", "_", self.name)[:80], count(2)
        folder = Path.cwd() / stem
        while True:
            with suppress(FileExistsError):  # making it is the test, so no two runs share it
                folder.mkdir()
                return folder
            folder = folder.with_name(f"{stem}-{next(numbers)}")


def _check_distinct(output: str | Path, others: Iterable[str | os.PathLike[str]]) -> None:
    for other in others:
        if _same_file(output, other):
            raise InputError(
                f"Writing {output} would overwrite {other}, which this command also uses. Write "
                "to another place."
            )


def _same_file(one: str | os.PathLike[str], other: str | os.PathLike[str]) -> bool:
    try:
        return real_path(one).samefile(real_path(other))
    except OSError:  # not both are there yet
        return real_path(one) == real_path(other)
