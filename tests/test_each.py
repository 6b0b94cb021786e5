import joblib
import numpy as np
import pytest
from reference import flags_allowed

import vnm_bayes as vb


def test_each_fit_is_the_persons_own(study):
    fits = vb.fit_each(study, shape="increasing", max_precision=50)
    table = fits.to_frame(level=0.8)
    middle = np.median(np.unique(study.outcomes))
    for person in study.people:
        alone = vb.fit_mle(study.select(person=person), shape="increasing", max_precision=50)
        assert fits[str(person)].sigma == alone.sigma == table["sigma"][person]
        assert table[f"u({middle:g}) upper"][person] == (
            alone.band([middle], level=0.8)["upper"].item()
        )


def test_a_failure_loses_no_one_else_and_warns_once(study):
    frame = study.to_frame()
    frame.loc[frame["person"] == 2, "choice"] = None
    frame.loc[frame["person"] == 3, "choice"] = frame["choice"].map({"A": "B", "B": "A"})
    with pytest.warns(vb.VnmBayesWarning, match="1 reversed.*1 failed") as caught:
        fits = vb.fit_each(vb.read_choices(frame))
    assert len(caught) == 1 and list(fits) == [1, 3] and 2 not in fits
    assert "no answers" in fits.failures[2] == fits.to_frame()["error"][2]


@flags_allowed
def test_a_persons_draws_do_not_depend_on_who_else_is_fitted(study):
    some, alone = (vb.fit_each(study.select(person=who), "bayes", seed=5) for who in ([1, 3], 3))
    assert some[3].sigma == alone[3].sigma
    assert some[3].details["seed"] != some[1].details["seed"]


def test_a_dask_cluster_gives_the_same_fits(study):
    from dask.distributed import Client

    local = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**local), joblib.parallel_config(backend="dask"):
        fits = vb.fit_each(study)
    np.testing.assert_allclose(
        [f.sigma for f in fits.values()], [f.sigma for f in vb.fit_each(study).values()]
    )


@pytest.mark.parametrize(
    "options", [{"draws": 10}, {"method": "bayes", "lipschitz": 1}, {"method": "x"}]
)
def test_options_that_do_not_apply_are_refused(study, options):
    with pytest.raises(vb.InputError):
        vb.fit_each(study, **options)
