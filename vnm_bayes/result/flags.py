"""What can be awkward about a set of answers, and what to do about it."""

MESSAGES = {
    "separated": (
        "Some answers can be fitted perfectly, so the likelihood has no finite maximum and the "
        "precision no upper limit. Ask closer questions, or rely on {remedy}."
    ),
    "no_signal": (
        "These answers are no better than chance, so they say nothing reliable about utility. "
        "Check the choice codes and any stated shape, or ask more questions."
    ),
    "shape_rejected": (
        "The answers reject a {shape} curve: bends the other way gain {gain:.1f} in "
        "log-likelihood. Leave the shape out, or fit with shape='increasing'."
    ),
    "irregular": (
        "{share:.0%} of the replicates have a precision of zero or of infinity, where a bootstrap "
        "is unreliable. Prefer the MLE's own intervals, or a posterior."
    ),
    "unidentified": (
        "{what} fit these answers equally well, so the estimate is one of many. Rely on the "
        "bands, or ask questions with other probabilities."
    ),
    "linear": (
        "The best concave curve is a straight line, so this person may be risk seeking. Fit with "
        "shape='increasing' to find out."
    ),
    "capped": (
        "The fit is held back by {limits}. Relax any limit that you set and are not sure of. For a "
        "parameter at the end of its range, fix it, leave its part out, or use a posterior."
    ),
    "reversed": (
        "The opposite answers fit far better (by {gain:.0f} in log-likelihood). Check whether the "
        "choice codes, or this person's buttons, are reversed."
    ),
    "reversed_people": (
        "The opposite answers fit far better for {people}. Check whether their choice codes or "
        "buttons are reversed; if so, correct them or leave them out, as they widen the spread."
    ),
    "noiseless": (
        "The typical sigma is near its floor of {floor:.2g}, and may really be lower. To allow "
        "that, give prior=Prior(sigma=(low, high)) a lower low end."
    ),
    "unsettled": (
        "The population has settled, but the draws of {people} have not, so their own intervals "
        "may be off. Ask for more draws, which allows a longer run."
    ),
    "misfit": (
        "The MLE fits these answers far better than any draw does (by {gain:.0f} in "
        "log-likelihood), so the prior rules out what they show. Use a wider prior, or the MLE."
    ),
    "sampling": (
        "The sampler had trouble ({trouble}), so the bands may be off. Ask "
        "for more draws, or compare with a simpler model or with the MLE."
    ),
}

LIKELY_CAUSE = (
    " A likely cause is that the answers of {people} reject the stated shape; try "
    "shape='increasing'."
)
RUGGED = "a posterior or a family, as even the bands may be too narrow"

# For a flag that many people share, each with details of their own.
GENERAL = {
    code: MESSAGES[code].format(
        remedy="the bands or a posterior",
        what="Several curves or parameters",
        limits="a limit on its slopes, precision or parameters",
    )
    for code in ("separated", "no_signal", "unidentified", "linear", "capped")
} | {"shape_rejected": "Their answers reject the stated shape. Fit with shape='increasing'."}


def flag(code: str, **details: object) -> dict[str, str]:
    return {code: MESSAGES[code].format(**details)}
