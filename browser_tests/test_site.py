"""The manual's site, built and read with no network."""

import inspect
import re
import subprocess
import sys
from operator import attrgetter

import pytest
from test_notebooks import NOTEBOOKS, ROOT

import vnm_bayes as vb

# For each documented function, its name and the cells of its table of parameters.
PARAMETERS = """() => [...document.querySelectorAll(".doc-function")].map((entry) => {
  const titles = [...entry.querySelectorAll(".doc-section-title")];
  const title = titles.find((one) => one.textContent.startsWith("Parameters"));
  const rows = title?.parentElement.nextElementSibling.querySelectorAll("tbody tr") ?? [];
  const cells = [...rows].map((row) => [...row.cells].map((cell) => cell.textContent.trim()));
  return [entry.querySelector(".doc-heading").id, cells];
})"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "mkdocs", "build", "--site-dir", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    return folder


def test_the_reference_agrees_with_the_signatures(phone, site):
    phone.goto((site / "reference/index.html").as_uri())
    tables = dict(phone.evaluate(PARAMETERS))
    assert len(tables["vnm_bayes.fit_mle"]) == len(inspect.signature(vb.fit_mle).parameters)
    for name, rows in tables.items():
        function = attrgetter(name.removeprefix("vnm_bayes."))(vb)
        for argument, kind, _, default in rows:
            parameter = inspect.signature(function).parameters[argument.lstrip("*")]
            if argument.startswith("*"):
                continue
            if parameter.default is parameter.empty:
                assert default == "required", (name, argument)
            else:
                shown = eval(default, vars(inspect.getmodule(function)))
                assert shown == parameter.default, (name, argument)
            if kind.startswith(("'", '"')) and isinstance(parameter.default, str):
                assert parameter.default in kind, (name, argument)
            if parameter.annotation in (bool, int, float):
                assert parameter.annotation.__name__ in kind, (name, argument)


def test_notebooks_can_be_downloaded_and_show_no_source_of_widgets_or_equations(site):
    for notebook in NOTEBOOKS:
        folder = site / notebook.removesuffix(".ipynb")
        page = (folder / "index.html").read_text("utf-8")
        link = re.search(r'<a href="([^"]+)" download>', page)[1]
        assert (folder / link).read_bytes() == (ROOT / notebook).read_bytes()
        assert not re.search(r'\(children=|class="arithmatex"|\$\$\S*\\[a-z]', page), notebook


def test_equations_are_typeset_on_a_phone(phone, site, fits_the_screen):
    phone.goto((site / "notebooks/6-course/1-choice-noise/index.html").as_uri())
    above, below = (one.bounding_box() for one in phone.locator("mfrac").first.locator("> *").all())
    assert above["y"] + above["height"] <= below["y"] and fits_the_screen()
