"""What `coverage_study` returns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class CoverageStudy:
    """The estimates and intervals of every simulated run.

    Attributes
    ----------
    runs : DataFrame
        For each ``method``, number of ``answers``, ``run`` and ``quantity``: the ``truth``, the
        ``estimate``, ``lower`` and ``upper``, whether it was ``covered``, and the fit's ``flags``.
    level : float
        That of the intervals.
    seed : int
        Give it again to repeat the study.
    """

    runs: pd.DataFrame
    level: float
    seed: int

    @classmethod
    def of(cls, rows: list[dict[str, Any]], level: float, slack: float, seed: int) -> Self:
        """Score the runs' rows.

        Parameters
        ----------
        rows : list of dict
            One for each method, run and quantity.
        level : float
            That of the intervals.
        slack : float
            The miss in utility that still counts as a hit.
        seed : int
            The study's.

        Returns
        -------
        CoverageStudy
        """
        runs = pd.DataFrame(rows)
        allowed = slack * runs["utility"] + 1e-9 * runs["truth"].abs().clip(upper=1e300)
        covered = (runs["lower"] - allowed <= runs["truth"]) & (
            runs["truth"] <= runs["upper"] + allowed
        )
        return cls(runs.assign(covered=covered), level, seed)

    def to_frame(self, *, by_quantity: bool = False) -> pd.DataFrame:
        """Tabulate each method's ``bias``, ``rmse``, ``coverage`` and mean ``width``.

        Each has its Monte Carlo standard error, as in ``coverage_se``. A run whose estimate is NaN
        counts towards coverage and width alone; ``undefined`` is their share.

        Parameters
        ----------
        by_quantity : bool
            Whether to give a row for each quantity. By default a row averages over the outcomes at
            which utility was scored.

        Returns
        -------
        DataFrame
            By method, and by number of answers if there are several.
        """
        runs = self.runs if by_quantity else self.runs[self.runs["utility"]]
        keys = [
            "method",
            *(["answers"] if runs["answers"].nunique() > 1 else []),
            *["quantity"] * by_quantity,
        ]
        errors = runs["estimate"] - runs["truth"]
        scores = runs[[*keys, "run"]].assign(
            bias=errors,
            rmse=errors**2,
            coverage=runs["covered"],
            width=runs["upper"] - runs["lower"],
            undefined=runs["estimate"].isna(),
        )
        # Outcomes of one run err together, so the runs are the independent units.
        by_run = scores.groupby([*keys, "run"], sort=False).mean().groupby(keys, sort=False)
        table, errors = by_run.mean(), by_run.sem().drop(columns="undefined")
        table["rmse"] = np.sqrt(table["rmse"])
        errors["rmse"] /= 2 * table["rmse"]
        undefined = table.pop("undefined")
        return table.join(errors.add_suffix("_se")).assign(undefined=undefined)

    def __repr__(self) -> str:
        return f"{self._heading}\n{self.to_frame().round(3).to_string()}"

    def _repr_html_(self) -> str:
        return f"<p>{self._heading}</p>{self.to_frame().round(3).to_html()}"

    @property
    def _heading(self) -> str:
        return f"{self.level:.0%} intervals for utility, over {self.runs['run'].nunique():,} runs"
