"""What a reader needs of every notebook. `.ci/run` runs them."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(
    path.relative_to(ROOT).as_posix()
    for path in ROOT.glob("notebooks/**/*.ipynb")
    if not path.parent.name.startswith(".")
)


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_a_notebook_says_how_to_start_it_and_shows_no_error(notebook):
    cells = json.loads((ROOT / notebook).read_text("utf-8"))["cells"]
    assert f"jupyter notebook {notebook}`" in "".join(cells[0]["source"])
    assert "error" not in [one["output_type"] for cell in cells for one in cell.get("outputs", [])]
