"""Open what was saved."""

from os import PathLike

from vnm_bayes.result import storage
from vnm_bayes.result.fit import Fit


def load(path: str | PathLike[str]) -> Fit:
    """Open a file written by `Fit.save`. The result does everything that the original did.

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
        return storage.restore(kind, groups, facts)
