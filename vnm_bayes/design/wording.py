"""Questions in a client's words."""

from dataclasses import dataclass

from vnm_bayes.data.lottery import Lottery
from vnm_bayes.errors import InputError, check_option

PROMPTS = {
    None: "Which would you rather have?",
    "wealth": "These sums are all your savings. Which would you rather have?",
    "gains": "These are changes to your savings. Which would you rather have?",
}


@dataclass(frozen=True)
class Wording:
    """`outcomes` says whether amounts are final "wealth" or "gains", if that is known."""

    currency: str | None = None
    outcomes: str | None = None

    def __post_init__(self) -> None:
        if self.outcomes is not None:
            check_option("outcomes", self.outcomes, ["wealth", "gains"])
        currency = self.currency
        if currency is not None and not (isinstance(currency, str) and currency.isprintable()):
            raise InputError(f"currency={currency!r} is not a symbol; write it like '$' or 'CHF'.")

    @property
    def prompt(self) -> str:
        return PROMPTS[self.outcomes]

    def money(self, amount: float) -> str:
        """A symbol goes before the amount, as in -$5, and a word after it, as in -5 CHF."""
        sign, digits, currency = "-" * bool(amount < 0), f"{abs(amount):,.12g}", self.currency or ""
        digits += "0" if digits[-2:-1] == "." else ""  # as in 1.60
        if currency[-1:].isalpha():
            return f"{sign}{digits} {currency}"
        return f"{sign}{currency}{digits}"

    def outcome(self, amount: float) -> str:
        if self.outcomes == "wealth":
            return f"your savings would be {self.money(amount)}"
        if self.outcomes is None:
            return self.money(amount)
        if amount == 0:
            return "you neither win nor lose"
        return f"you {'win' if amount > 0 else 'lose'} {self.money(abs(amount))}"

    def lottery(self, lottery: Lottery) -> str:
        """With the best outcome first."""
        if len(lottery.outcomes) == 1:
            return f"{self.outcome(lottery.outcomes[0])} for sure"
        branches = zip(lottery.outcomes[::-1], lottery.probabilities[::-1], strict=True)
        link = "of" if self.outcomes is None else "that"
        return "; ".join(f"{100 * p:.3g}% chance {link} {self.outcome(x)}" for x, p in branches)
