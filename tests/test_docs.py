"""Every Python example in the README and the manual runs."""

import re
from pathlib import Path

import pytest
from reference import flags_allowed, slow

ROOT = Path(__file__).parents[1]
# The recipes need the real files, and are run in test_files.py.
PAGES = [
    "README.md",
    *(f"docs/{p.name}" for p in sorted(ROOT.glob("docs/*.md")) if p.stem != "recipes"),
]
# These sample for longest.
SLOW = ["docs/extending.md", "docs/studies.md"]


def blocks(page):
    return re.findall(
        r"^```python\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@flags_allowed
@pytest.mark.parametrize(
    "page", [*(page for page in PAGES if blocks(page) and page not in SLOW), *slow(*SLOW)]
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page):
        exec(block, names)
    assert "vb" in names
