"""Check a formula before formulaic evaluates it.

A formula may hold Python, and is kept in saved files. Opening one must run no code, so only
arithmetic and a few functions are let through.
"""

import ast
import re

from vnm_bayes.errors import InputError

FUNCTIONS = ("C", "I", "center", "scale", "poly", "bs", "log", "np.log", "np.log1p", "np.sqrt")
ARITHMETIC = (
    ast.Expression,
    ast.Constant,
    ast.Name,
    ast.Load,
    ast.BinOp,
    ast.UnaryOp,
    ast.operator,
    ast.unaryop,
    ast.keyword,
)
QUOTED_NAME = re.compile("`([^`]*)`")


def columns_in(formula: str) -> list[str]:
    """The columns that a formula names, in order of appearance."""
    import formulaic

    if not isinstance(formula, str):
        raise InputError(f"formula={formula!r} is not text; write it as in 'age + female + cue'.")
    try:
        terms = formulaic.Formula(formula)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"formula={formula!r} cannot be read ({reason}); write it as in 'age + female * cue'."
        ) from None
    if not isinstance(terms, formulaic.SimpleFormula) or "1" not in map(str, terms):
        raise InputError(
            f"formula={formula!r} must list only terms, as in 'age + cue', with no '~', '|' or "
            "'0 +'. It acts on every parameter, and what varies within people is found for you."
        )
    names = []
    for factor in (factor for term in terms for factor in term.factors):
        if factor.eval_method.value == "lookup":
            names.append(factor.expr)
        elif factor.eval_method.value == "python":
            names += _columns_of_call(factor.expr)
    _check_powers(formula)
    return list(dict.fromkeys(names))


def _check_powers(formula: str) -> None:
    """Outside a function, a power means interactions, and a column has none with itself."""
    from formulaic.parser.algos import tokenize

    for base, sign, exponent in zip(*(list(tokenize(formula))[i:] for i in range(3)), strict=False):
        if sign.token in ("^", "**") and base.kind.value == "name":
            raise InputError(
                f"In a formula, {base}{sign}{exponent} is just {base}; for that power, write "
                f"I({base}**{exponent})."
            )


def _columns_of_call(code: str) -> list[str]:
    refusal = InputError(
        f"A formula may hold columns, arithmetic and the functions {', '.join(FUNCTIONS)}, but "
        f"not {code}. Compute it as a column of its own."
    )
    names, plain = QUOTED_NAME.findall(code), QUOTED_NAME.sub("(0)", code)
    if set(plain) & set("'\"#\\"):
        raise refusal
    pending: list[ast.AST] = [ast.parse(plain, mode="eval")]
    while pending:
        node = pending.pop(0)
        if isinstance(node, ast.Call) and ast.unparse(node.func) in FUNCTIONS:
            pending += [*node.args, *node.keywords]
        elif isinstance(node, ARITHMETIC):
            names += [node.id] if isinstance(node, ast.Name) else []
            pending += ast.iter_child_nodes(node)
        else:
            raise refusal
    return names
