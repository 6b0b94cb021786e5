import ast
import subprocess
import sys
from pathlib import Path

import vnm_bayes as vb

# A module may import only from its own layer and those before it.
LAYERS = [
    "errors", "arrays", "files", "parallel", "data", "model", "solvers", "result", "backends",
    "diagnostics", "portfolio", "design", "population", "loading", "plots", "report", "widget",
    "experiments", "cli", "__main__",
]  # fmt: skip


def test_imports_point_one_way():
    root = Path(vb.__file__).parent
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        layer = LAYERS.index(path.relative_to(root).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("vnm_bayes."):
                assert LAYERS.index(node.module.split(".")[1]) <= layer, (path, node.module)


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_an_mle_waits_for_no_heavy_library():
    code = (
        "import vnm_bayes as vb; q = vb.random_questions(200, seed=1)\n"
        "vb.fit_mle(vb.simulate(abs, sigma=9000, questions=q, seed=1)).summary()"
    )
    assert not loaded_by(code) & {"pymc", "arviz", "cvxpy", "matplotlib", "nutpie", "numba"}


def test_help_waits_for_nothing():
    assert "numpy" not in loaded_by(
        "from vnm_bayes.cli.arguments import parser; parser().format_help()"
    )


def test_public_names_are_in_the_reference_and_functions_have_examples():
    page = (Path(__file__).parents[1] / "docs/reference.md").read_text("utf-8")
    for name in vb.__all__:
        assert f"::: vnm_bayes.{name}\n" in page
        public = getattr(vb, name)
        assert public.__doc__, name
        assert isinstance(public, type) or ">>>" in public.__doc__, name
