"""A table of results, which goes to LaTeX intact."""

from typing import Any

import pandas as pd

LATEX = str.maketrans(
    {symbol: "\\" + symbol for symbol in "%&$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


class Table(pd.DataFrame):
    """A DataFrame whose ``to_latex`` escapes its text. Otherwise "90%" starts a comment."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def to_latex(self, *arguments: Any, escape: bool = True, **options: Any) -> Any:
        table = pd.DataFrame(self)
        if escape:
            # pandas's own escaping leaves out the names of the axes.
            table = table.map(_escaped).rename(index=_escaped, columns=_escaped)
            table = table.rename_axis(index=_escaped, columns=_escaped)
            if options.get("columns") is not None:
                options["columns"] = list(map(_escaped, options["columns"]))
            if isinstance(formatters := options.get("formatters"), dict):
                options["formatters"] = {_escaped(name): one for name, one in formatters.items()}
        return table.to_latex(*arguments, escape=False, **options)


def _escaped(value: object) -> object:
    return value.translate(LATEX) if isinstance(value, str) else value
