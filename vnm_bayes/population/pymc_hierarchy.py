"""`pymc_model`, and a population's: the reference for `Hierarchy`, to read and to extend."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vnm_bayes.backends.pymc_model import observe, one_person
from vnm_bayes.backends.tensors import Tensors
from vnm_bayes.data.choices import Choices, check_choices
from vnm_bayes.model.assumptions import keywords_in
from vnm_bayes.model.knots import knots_for
from vnm_bayes.model.prior import Beliefs
from vnm_bayes.model.trials import Trials
from vnm_bayes.model.utility import Family
from vnm_bayes.model.weighting import Weighting
from vnm_bayes.population.hierarchy import DEGREES, Hierarchy
from vnm_bayes.population.log_odds import study_log_odds
from vnm_bayes.population.members import study_model

if TYPE_CHECKING:
    import pymc as pm


def pymc_model(
    choices: Choices,
    *,
    formula: str | None = None,
    by: str | None = None,
    shape: str | None = None,
    domain: ArrayLike | None = None,
    sigma: float | None = None,
    family: str | Family | None = None,
    noise: str | None = None,
    weighting: str | Weighting | None = None,
    loss_weighting: str | Weighting | None = None,
    ranking: str | None = None,
    lapse: bool | None = None,
    bias: bool | None = None,
    context: bool | None = None,
    wealth: float | None = None,
    fixed: Mapping[str, float] | None = None,
    prior: Beliefs = None,
) -> "pm.Model":
    """Return the PyMC model whose posterior `fit_bayes` or `fit_population` samples.

    One person's has ``slopes`` by ``segment``, in utility per unit of outcome; ``utility`` by
    ``outcome``; ``precision``; any other parameters by name; and the observed ``choice``, which is
    1 for A. Its data are ``outcomes``, ``probabilities`` and ``chose_a``. A segment's coordinate is
    its start.

    For several people it is the hierarchy, with ``coefficients``, ``covariance`` and
    ``deviations``. Then ``utility``, ``precision`` and the named parameters are by ``cell``: one
    person in one condition. The data ``owner`` gives each cell's person.

    Parameters
    ----------
    choices : Choices
        The answers of one person, or of a study.
    formula : str, optional
        As for `fit_population`.
    by : str, optional
        As for `fit_population`.
    shape : str, optional
        As for `fit_bayes`.
    domain : (float, float), optional
        As for `fit_bayes`.
    sigma : float, optional
        As for `fit_bayes`.
    family : str or Family, optional
        As for `fit_mle`.
    noise : str, optional
        As for `fit_mle`.
    weighting : str or Weighting, optional
        As for `fit_mle`, or "free" for any rising function.
    loss_weighting : str or Weighting, optional
        As for `fit_mle`.
    ranking : str, optional
        As for `fit_mle`.
    lapse : bool, optional
        As for `fit_mle`.
    bias : bool, optional
        As for `fit_mle`.
    context : bool, optional
        As for `fit_mle`.
    wealth : float, optional
        As for `fit_mle`.
    fixed : mapping, optional
        As for `fit_mle`.
    prior : Prior or Population, optional
        As for `fit_bayes`.

    Returns
    -------
    pymc.Model
        `from_pymc` turns one person's samples, even of your own variant, into a `Fit`.

    Examples
    --------
    >>> model = vb.pymc_model(choices)
    >>> model.named_vars_to_dims["slopes"], model.observed_RVs
    (('segment',), [choice])
    """
    keywords = keywords_in(locals())
    check_choices(choices)
    if len(choices.people) < 2 and formula is None and by is None:
        return one_person(choices, domain, prior, keywords)
    return population_model(study_model(choices, formula, by, domain, prior, keywords)[1])


def population_model(hierarchy: Hierarchy) -> "pm.Model":
    """coefficients and deviations -> each cell's parameters -> the log odds of A -> the answers."""
    xp = Tensors()
    import pymc as pm

    prior, regressors, choices = hierarchy.prior, hierarchy.regressors, hierarchy.choices
    knots = knots_for(choices) if prior.slopes is None else prior.slopes.knots
    coords = {"person": choices.people, "outcome": knots}
    with pm.Model(coords=coords) as model:
        fixed = pm.Data("design", regressors.observed.fixed, dims=("cell", "column"))
        varying = pm.Data("varying_design", regressors.observed.varying, dims=("cell", "varying"))
        owners = pm.Data("owner", regressors.owners, dims="cell")
        model.add_coord("normal", range(prior.size))

        deviation = hierarchy.coefficient_deviations
        coefficients = pm.Normal("coefficients", 0, deviation, dims=("column", "normal"))
        standard = pm.Normal("standard_deviates", dims=("person", "varying", "normal"))
        flat = standard.reshape((standard.shape[0], -1)) @ _covariance_root(hierarchy, xp).T
        deviations = pm.Deterministic(
            "deviations", flat.reshape(standard.shape), dims=("person", "varying", "normal")
        )
        normals = fixed @ coefficients + (varying[:, :, None] * deviations[owners]).sum(axis=1)

        values = prior.values(normals, xp)
        pm.Deterministic(
            "utility", prior.model.utility(knots, values, xp), dims=("cell", "outcome")
        )
        for name in ("precision", *prior.model.reported):
            pm.Deterministic(name, values[name], dims="cell")

        trials = replace(Trials.asked(choices), owners=regressors.cells)
        trials = replace(trials, design=trials._by_owner(trials.design, regressors.cells))
        observe(study_log_odds(prior.model, values, trials, xp), choices, xp)
    return model


def _covariance_root(hierarchy: Hierarchy, xp: Tensors) -> Any:
    """Huang and Wand's (2013) prior: a Wishart, by its Bartlett factor, with Gamma scales."""
    import pymc as pm

    scale_of, leading, sizes = hierarchy.scale_of, hierarchy.leading, hierarchy.block_sizes
    squares = 2 * DEGREES * pm.Gamma("scale_mixers", 0.5, hierarchy.half_t_scales**-2)
    degrees = np.full(len(sizes), DEGREES)
    degrees[scale_of[leading]] += np.arange(leading.stop - leading.start)[::-1]
    factor = xp.diag(xp.sqrt(pm.ChiSquared("bartlett_diagonal", degrees))[scale_of])
    if count := len(hierarchy.correlated[0]):
        factor = factor[hierarchy.correlated].set(pm.Normal("bartlett_lower", shape=count))
    root = xp.sqrt(squares)[scale_of, None] * xp.linalg.inv(factor).T
    covariance = pm.Deterministic("covariance", root @ root.T)
    pm.Potential("ceiling", hierarchy.log_ceiling(covariance.diagonal(), xp))
    return root
