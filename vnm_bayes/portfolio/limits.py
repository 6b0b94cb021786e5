"""From a user's returns, wealth and limits to a `Market`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from vnm_bayes.arrays import Floats, as_floats
from vnm_bayes.data.returns import Returns, read_returns
from vnm_bayes.data.tables import Source, plain
from vnm_bayes.errors import InputError, check_option, check_positive, is_number
from vnm_bayes.solvers.allocation import LOSS_SLACK, safest
from vnm_bayes.solvers.market import LOSS_TAIL, Market

type Fractions = float | Mapping[object, float] | ArrayLike
type Scenarios = Returns | Source | ArrayLike


def as_returns(returns: Scenarios) -> Returns:
    return returns if isinstance(returns, Returns) else read_returns(returns)


def market_of(
    returns: Returns,
    wealth: float,
    outcomes: str,
    max_weight: Fractions = 1.0,
    min_weight: Fractions = 0.0,
    max_loss: float | None = None,
) -> Market:
    """A market in which some portfolio obeys all the limits."""
    check_positive("wealth", wealth)
    check_option("outcomes", outcomes, ["wealth", "gains"])
    caps = by_asset("max_weight", max_weight, returns.assets, 1)
    floors = by_asset("min_weight", min_weight, returns.assets, 0)
    if caps[-1] < 1:
        raise InputError("max_weight cannot cap cash; give the other assets a min_weight= instead.")
    for asset, floor, cap in zip(returns.assets, floors, caps, strict=True):
        if floor > cap:
            raise InputError(
                f"The min_weight of {asset!r}, {floor:g}, is above its max_weight, {cap:g}; "
                "lower one or raise the other."
            )
    if floors.sum() > 1 + 1e-9:
        raise InputError(
            f"min_weight adds up to {floors.sum():.1%} of the wealth; lower it, as nothing can be "
            "borrowed."
        )
    if max_loss is not None:
        check_share("max_loss", max_loss)
    base, limit = wealth if outcomes == "wealth" else 0, np.inf if max_loss is None else max_loss
    market = Market(
        returns.scenarios, returns.probabilities, floors, caps, float(base), float(wealth), limit
    )
    if max_loss is not None and (least := market.tail_loss(safest(market))) > limit + LOSS_SLACK:
        raise InputError(
            f"No portfolio obeys max_loss={max_loss:g}: the safest loses {least:.2%} in the worst "
            f"{LOSS_TAIL:.0%} of scenarios. Raise max_loss, or lower min_weight."
        )
    return market


def check_share(name: str, share: float) -> None:
    if not (is_number(share) and 0 <= share <= 1):
        raise InputError(
            f"{name}={share!r} is not a fraction of the wealth; for 5,000 of 50,000, write 0.1."
        )


def by_asset(name: str, given: Fractions, assets: tuple[object, ...], default: float) -> Floats:
    """A fraction for each asset. Only a mapping can speak of cash, which is the last."""
    if isinstance(given, Mapping | pd.Series):
        known = [plain(asset) for asset in assets]
        if unknown := [asset for asset in dict(given) if plain(asset) not in known]:
            raise InputError(
                f"{name} names {unknown[0]!r}, which is none of the assets {list(assets)}."
            )
        named = {plain(asset): fraction for asset, fraction in given.items()}
        fractions = as_floats(name, [named.get(asset, default) for asset in known])
    else:
        fractions = as_floats(name, given)
        fractions = np.full(len(assets) - 1, fractions) if fractions.ndim == 0 else fractions
        fractions = np.append(fractions, default)
    if fractions.shape != (len(assets),) or not ((fractions >= 0) & (fractions <= 1)).all():
        raise InputError(
            f"{name}={given!r} will not do; give a fraction between 0 and 1, such as 0.3, "
            "or one for each asset."
        )
    return fractions
