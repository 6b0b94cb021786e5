"""The advice of flags, for someone who has the command line and not Python."""

import re

from vnm_bayes.result.flags import GENERAL

ANOTHER_SEED = "Run the command again with another --seed, and trust only figures that stay put."
THE_MLE = "the MLE, which vnm-bayes fit gives with --method mle."
# Each takes the place of the last sentence of a flag's message.
REMEDIES = {
    "separated": "Rely on the intervals, or on the posterior.",
    "shape_rejected": "Fit again with --shape increasing.",
    "linear": "Fit again with --shape increasing to find out.",
    "noiseless": f"To see how low, look at {THE_MLE}",
    "misfit": f"Rely on {THE_MLE}",
    "sampling": ANOTHER_SEED,
    "unsettled": ANOTHER_SEED,
}
# For a flag that many people share. Each ends, as messages do, with its remedy.
SHARED = GENERAL | {
    "separated": (
        "Some of their answers can be fitted perfectly, as is common with few questions, so the "
        "MLE sets no limit on how consistent they are. Rely on its intervals, or on a posterior."
    ),
    "no_signal": (
        "Their answers are no better than chance, as when someone guesses or always picks one "
        "side, so their figures mean nothing. Leave them out, or ask them again."
    ),
    "reversed": "The opposite answers fit far better. Check whether their buttons were reversed.",
    "misfit": "The prior rules out what their answers show. Use the MLE.",
    "sampling": "The sampler had trouble, so their intervals may be off. Ask for more draws.",
}


def as_option(keyword: str) -> str:
    """``shape='convex'`` as ``--shape convex``, and ``lapse=True`` as ``--lapse``."""
    name, _, value = keyword.partition("=")
    return f"--{name.replace('_', '-')} {value.strip("'")}".removesuffix(" True")


def for_commands(code: str, message: str) -> str:
    """A flag's message, with a remedy that a command's options can follow."""
    if code not in REMEDIES:
        return message
    return " ".join([*re.split(r"(?<=\.) (?=[A-Z])", message)[:-1], REMEDIES[code]])
