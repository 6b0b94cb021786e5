"""What an interview was told of an investment, which its answers carry in further columns."""

from typing import Any, NamedTuple, Self

from vnm_bayes.data.choices import Choices
from vnm_bayes.errors import InputError, is_number

COLUMNS = ("invested", "amounts", "currency")


class Investment(NamedTuple):
    """The sum to invest, whether lotteries pay "wealth" or "gains", and the currency."""

    wealth: float | None = None
    outcomes: str | None = None
    currency: str | None = None

    @property
    def columns(self) -> dict[str, Any]:
        """What is known, by the name of its column."""
        return {name: one for name, one in zip(COLUMNS, self, strict=True) if one is not None}

    def completed_from(self, choices: Choices) -> Self:
        """With the gaps filled by what all rows agree on. `outcomes` must not contradict any."""
        sums, meanings, symbols = (set(choices.columns.get(name, ())) for name in COLUMNS)
        meanings &= {"wealth", "gains"}
        if self.outcomes in ("wealth", "gains") and meanings - {self.outcomes}:
            (meant,) = meanings - {self.outcomes}
            raise InputError(
                f"These questions were put as {meant}, and not as {self.outcomes}; give "
                f"outcomes={meant!r}."
            )
        # A column of the user's own may have such a name, but an interview's come with `amounts`.
        sums = {float(one) for one in sums if meanings and is_number(one)}
        symbols = {one for one in symbols if isinstance(one, str)}
        noted = zip(self._fields, self, (sums, meanings, symbols), strict=True)
        return self._replace(
            **{name: one.pop() for name, given, one in noted if given is None and len(one) == 1}
        )
