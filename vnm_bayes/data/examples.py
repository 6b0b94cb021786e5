"""Real, openly licensed studies, downloaded on first use."""

import os
from importlib import resources
from pathlib import Path

from vnm_bayes.data.choices import Choices
from vnm_bayes.data.reading import read_choices
from vnm_bayes.errors import InputError, check_option

GITHUB = "https://raw.githubusercontent.com"
SOURCES = {
    "tom2007": f"{GITHUB}/OpenNeuroDatasets/ds000005/b094fc2f41487f92d382a1a432165ae58caae386/",
    "garcia2022": f"{GITHUB}/ruffgroup/bauer/064e192bba5e69843e7777d12a808c626d63e93f/",
}


def load_example(name: str) -> Choices:
    """Load a real study. Please cite its authors.

    ``"tom2007"``
        Tom, Fox, Trepel and Poldrack (2007), "The neural basis of loss aversion in decision-making
        under risk", Science 315. OpenNeuro ds000005, under the PDDL. 16 people each accept or
        reject 256 even gambles between a gain and a loss, in dollars.
    ``"garcia2022"``
        Barretto-Garcia and others, from the ``bauer`` package (ruffgroup/bauer), under the MIT
        licence. 64 people each choose 240 times between a sure amount and a 55% chance of a larger
        one. These are the trials in which amounts were shown as numerals.

    The files are checked against their hashes and kept in your cache folder. If the environment
    variable ``VNM_BAYES_EXAMPLES`` names a folder, they are looked for and kept there.

    Parameters
    ----------
    name : str
        ``"tom2007"`` or ``"garcia2022"``.

    Returns
    -------
    Choices
        Everyone's answers, with a ``person`` column.

    Examples
    --------
    >>> vb.load_example("tom2007")  # doctest: +SKIP
    <Choices: 4,050 answers by 16 people and 46 unanswered questions on 33 outcomes in (-20, 40)>
    """
    check_option("name", name, SOURCES)
    paths = _fetch(name)
    if name == "tom2007":
        return read_choices(
            paths,
            a=[(0, 1)],
            b=[("gain", 0.5), ("-loss", "rest")],
            choice="respcat",
            codes={0: "A", 1: "B", -1: None},
        )
    return read_choices(
        paths[0],
        a=[("n1", "p1"), (0, "rest")],
        b=[("n2", "p2"), (0, "rest")],
        codes={False: "A", True: "B"},
        person="subject",
    ).select(format="symbolic")


def _listing() -> list[list[str]]:
    """Each file's local name, SHA-256 hash, and path at its source."""
    lines = resources.files(__package__).joinpath("examples.txt").read_text().splitlines()
    return [line.split() for line in lines]


def _fetch(name: str) -> list[Path]:
    import pooch

    folder = Path(os.environ.get("VNM_BAYES_EXAMPLES") or pooch.os_cache("vnm_bayes")).expanduser()
    paths = []
    for local, sha256, remote in _listing():
        if local.startswith(name):
            path, url = folder / local, SOURCES[name] + remote
            try:
                pooch.retrieve(url, sha256, path.name, path.parent)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"Could not get {url} ({type(error).__name__}). Check the connection, or save "
                    f"that file as {path}; VNM_BAYES_EXAMPLES names another folder."
                ) from error
            paths.append(path)
    return paths
