"""Open what was saved."""

from collections.abc import Iterable
from os import PathLike

from vnm_bayes.data.choices import Choices
from vnm_bayes.model.assumptions import Assumptions
from vnm_bayes.model.formula import Formula
from vnm_bayes.model.joint_prior import JointPrior
from vnm_bayes.model.model import Model
from vnm_bayes.population.result import Population
from vnm_bayes.population.storage import draws_from
from vnm_bayes.result import netcdf
from vnm_bayes.result.confidence_set import ConfidenceSet
from vnm_bayes.result.draws import Draws
from vnm_bayes.result.fit import Fit
from vnm_bayes.result.migration import upgraded, with_ranking
from vnm_bayes.result.region import LikelihoodRegion
from vnm_bayes.result.replicates import Replicates


def load(path: str | PathLike[str], *, parts: Iterable[Formula] = ()) -> Fit | Population:
    """Open a file written by `Fit.save` or `Population.save`, and get back all that was saved.

    Parameters
    ----------
    path : path
        The file, from this or any earlier release.
    parts : list of Family or Weighting
        Any formulas of your own that the fit used. A file holds only their names.

    Returns
    -------
    Fit or Population
        Whichever was saved.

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
    with netcdf.read(path) as (kind, groups, facts, version):
        choices = netcdf.choices_from(groups["choices"])
        assumptions = Assumptions.from_json(with_ranking(facts["assumptions"]), parts)
        model, prior = assumptions.model(choices.domain), None
        if version < 3:
            groups = upgraded(groups, assumptions, model)
        if "joint_prior" in groups:
            prior = netcdf.prior_from(groups["joint_prior"], assumptions, model)
        if kind == "Population":
            assert prior is not None
            posterior = draws_from(groups["draws"], choices, prior, facts)
            return Population(choices, facts["by"], posterior, facts["flags"], facts["details"])
        return {"Fit": Fit, "ConfidenceSet": ConfidenceSet}[kind](
            facts["method"],
            choices,
            assumptions,
            _uncertainty(groups, model, choices, prior),
            facts["flags"],
            facts["details"],
            facts["level"],
        )


def _uncertainty(
    groups: netcdf.Groups, model: Model, choices: Choices, prior: JointPrior | None
) -> Draws | LikelihoodRegion:
    if "region" in groups:
        region = LikelihoodRegion.from_groups(groups, model, choices)
        if "draws" not in groups:
            return region
        return Replicates(netcdf.values_from(groups["draws"], model), original=region)
    log_prior = groups["log_prior"]["parameters"].to_numpy() if "log_prior" in groups else None
    statistics = netcdf.arrays_in(groups["sample_stats"]) if "sample_stats" in groups else {}
    return Draws(netcdf.values_from(groups["draws"], model), prior, log_prior, statistics)
