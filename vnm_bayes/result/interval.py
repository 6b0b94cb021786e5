"""An estimate with its interval."""

from typing import Any, NoReturn, Self


class Interval(float):
    """An estimate that works as a number and carries its interval.

    Attributes
    ----------
    estimate : float
        The point estimate, which is also the number's own value.
    lower : float
        The lower end; infinite where the answers set no limit.
    upper : float
        The upper end; infinite where the answers set no limit.
    level : float
        The confidence level or posterior probability, between 0 and 1.
    kind : {"profile-likelihood", "credible", "bootstrap", "always-valid"}
        How the interval was computed.

    Examples
    --------
    >>> interval = vb.Interval(1.93, 1.5, 2.4, 0.9, "credible")
    >>> interval
    1.93 (90% credible interval 1.5 to 2.4)
    >>> interval.upper, interval > 1
    (2.4, True)
    """

    estimate: float
    lower: float
    upper: float
    level: float
    kind: str

    def __new__(cls, estimate: float, lower: float, upper: float, level: float, kind: str) -> Self:
        self = super().__new__(cls, estimate)
        vars(self).update(
            estimate=float(estimate), lower=float(lower), upper=float(upper), level=level, kind=kind
        )
        return self

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("An Interval cannot be changed.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(vars(self).values())

    def __repr__(self) -> str:
        ends = f"{number(self.lower)} to {number(self.upper)}"
        return f"{number(self.estimate)} ({interval_name(self.kind, self.level)} {ends})"


def interval_name(kind: str, level: float) -> str:
    return f"{100 * level:.6g}% {kind} interval"


def number(value: float) -> str:
    """Format a number for people: four significant digits, and no exponent for money."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
