"""What can be awkward about a set of answers, and what to do about it."""

MESSAGES = {
    "separated": (
        "Some answers can be fitted perfectly, so the likelihood has no finite maximum and the "
        "precision no upper limit. Rely on the bands or a posterior, or ask closer questions."
    ),
    "no_signal": (
        "No utility curve of this shape explains the answers better than coin flips, so they say "
        "nothing about utility. Check the choice codes, try shape='increasing', or ask more."
    ),
    "unidentified": (
        "Curves that differ by more than 0.05 fit these answers equally well; this is the one of "
        "lowest precision. Rely on the bands, or ask questions with other probabilities."
    ),
    "linear": (
        "The best concave curve is a straight line, so this person may be risk seeking. Fit with "
        "shape='increasing' to find out."
    ),
    "capped": (
        "The fit is held back by {limits}. Raise or drop that limit unless you are sure of it."
    ),
    "reversed": (
        "The opposite answers fit far better (by {gain:.0f} in log-likelihood). Check whether the "
        "choice codes, or this person's buttons, are reversed."
    ),
    "sampling": (
        "The sampler had trouble even after longer runs ({trouble}), so the bands may be off. Ask "
        "for more draws, or compare with fit_mle."
    ),
}


def flag(code: str, **details: object) -> dict[str, str]:
    return {code: MESSAGES[code].format(**details)}
