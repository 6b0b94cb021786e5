import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import vnm_bayes as vb

# A module may import only from its own layer and those before it.
LAYERS = [
    "errors", "arrays", "files", "parallel", "autodiff", "data", "model", "solvers", "result",
    "backends", "population", "diagnostics", "portfolio", "design", "simulation", "loading",
    "plots", "report", "classroom", "widget", "experiments", "cli", "__main__",
]  # fmt: skip


def imports():
    """Each module, with those that it imports anywhere: in functions, and for typing too."""
    root = Path(vb.__file__).parent
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts): path for path in root.rglob("*.py")
    }
    del paths["__init__"]
    found = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("vnm_bayes."):
                source = node.module.removeprefix("vnm_bayes.")
                found[module] |= {source, *(f"{source}.{name.name}" for name in node.names)} & set(
                    paths
                )
    return found


def test_imports_point_one_way_and_form_no_cycle():
    graph = imports()
    for module, sources in graph.items():
        layers = [LAYERS.index(name.partition(".")[0]) for name in (module, *sources)]
        assert max(layers) == layers[0], (module, sources)
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_every_library_that_is_imported_is_declared():
    root = Path(vb.__file__).parent
    listed = tomllib.loads((root.parent / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", one)[0].replace("-", "_") for one in listed}
    source = "".join(path.read_text("utf-8") for path in root.rglob("*.py"))
    used = set(re.findall(r"^ *(?:from (?=[\w.]+ import )|import )(\w+)", source, re.MULTILINE))
    assert used - sys.stdlib_module_names - {"vnm_bayes"} <= declared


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
