"""Every public name has a NumPy-style docstring that agrees with its signature."""

import functools
import inspect

import griffe
import pytest

import vnm_bayes as vb

PROPERTY = property | functools.cached_property


def public_objects():
    """Yield each exported name, and each public method and property of the exported classes."""
    for name in vb.__all__:
        exported = getattr(vb, name)
        yield name, exported
        if not inspect.isclass(exported):
            continue
        for member in dir(exported):
            owner = next((base for base in exported.__mro__ if member in vars(base)), object)
            if not owner.__module__.startswith("vnm_bayes"):
                continue
            if member.startswith("_") and member != "__call__":
                continue
            if member in getattr(exported, "__dataclass_fields__", ()):
                continue
            value = getattr(exported, member)
            if inspect.isroutine(value) or isinstance(value, PROPERTY):
                yield f"{name}.{member}", value


def faults(documented):
    """Return what the docstring lacks, or has in excess, compared with the signature."""
    text = inspect.getdoc(documented)
    # A dataclass without a docstring is given its signature as one.
    if not text or (inspect.isclass(documented) and text.startswith(f"{documented.__name__}(")):
        return ["no docstring"]
    if isinstance(documented, PROPERTY):
        return []
    if inspect.isclass(documented) and issubclass(documented, Exception):
        return []

    parsed = griffe.Docstring(text).parse("numpy", warnings=False)
    sections = {section.kind.value: section.value for section in parsed}
    entries = sections.get("parameters", [])
    if inspect.isclass(documented):
        entries = entries + sections.get("attributes", [])
    signature = inspect.signature(documented)
    expected = [name for name in signature.parameters if name != "self" and name[0] != "_"]
    described = {entry.name.lstrip("*") for entry in entries if entry.description.strip()}

    found = [f"{name} is undocumented" for name in expected if name not in described]
    for entry in sections.get("parameters", []):
        if entry.name.lstrip("*") not in signature.parameters:
            found.append(f"{entry.name} is not a parameter")
    # The parser gives each name of "a, b" the same description, so look at the text.
    for line in text.splitlines():
        names = line.split(" : ")[0].split(", ")
        if len(names) > 1 and set(names) <= set(signature.parameters):
            found.append(f"{', '.join(names)} share an entry")
    returns = inspect.isroutine(documented) and signature.return_annotation not in (None, "None")
    if returns and not (sections.get("returns") or sections.get("yields")):
        found.append("no Returns section")
    return found


PUBLIC = dict(public_objects())


@pytest.mark.parametrize("name", PUBLIC)
def test_docstring_agrees_with_signature(name):
    assert faults(PUBLIC[name]) == []


def test_methods_and_properties_are_checked():
    assert {"fit_mle", "Fit", "Fit.summary", "Choices.people", "Population.typical"} <= set(PUBLIC)


COMPLETE = """Add two numbers.

Parameters
----------
a
    The first.
b
    The second.

Returns
-------
float
    The sum.
"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (COMPLETE, []),
        (None, ["no docstring"]),
        (COMPLETE.replace("b\n    The second.\n", ""), ["b is undocumented"]),
        (COMPLETE.replace("    The second.\n", ""), ["b is undocumented"]),
        (COMPLETE.replace("a\n    The first.\nb", "a, b"), ["a, b share an entry"]),
        (COMPLETE.replace("\nb\n", "\nc\n"), ["b is undocumented", "c is not a parameter"]),
        (COMPLETE.split("Returns")[0], ["no Returns section"]),
    ],
    ids=["complete", "absent", "omitted", "empty", "grouped", "renamed", "no-returns"],
)
def test_faults_are_found(text, expected):
    def add(a: float, b: float) -> float:
        return a + b

    add.__doc__ = text
    assert faults(add) == expected
