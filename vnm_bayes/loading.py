"""Open what was saved."""

from os import PathLike
from typing import TYPE_CHECKING

from vnm_bayes.result import storage
from vnm_bayes.result.fit import Fit

if TYPE_CHECKING:
    from vnm_bayes.population.result import Population


def load(path: str | PathLike[str]) -> "Fit | Population":
    """Open a file written by `Fit.save` or `Population.save`, and get back all that was saved.

    Raises
    ------
    InputError
        If the file is truncated, damaged, foreign, or from a newer release.

    Examples
    --------
    >>> posterior.save(folder / "posterior.nc")
    >>> vb.load(folder / "posterior.nc").band().equals(posterior.band())
    True
    """
    with storage.read(path) as (kind, groups, facts):
        if kind == "Population":
            from vnm_bayes.population.storage import restore

            return restore(groups, facts)
        return storage.restore(kind, groups, facts)
