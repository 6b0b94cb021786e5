"""``vnm-bayes interview``: adaptive questions in the terminal."""

from argparse import Namespace

import vnm_bayes as vb
from vnm_bayes.cli.destinations import check_outputs
from vnm_bayes.cli.output import say
from vnm_bayes.cli.portfolio import returns_from
from vnm_bayes.errors import check_whole
from vnm_bayes.result.interval import number

KEYS = {"a": "A", "b": "B", "t": "tie"}
PROMPT = "a, b, t (tie), u (undo) or q (quit): "


def run(arguments: Namespace) -> None:
    check_whole("--questions", arguments.questions, 1)
    check_outputs([arguments.file], [arguments.returns])
    aim = {
        name: getattr(arguments, name)
        for name in ("wealth", "outcomes", "max_weight", "stop_regret")
    }
    interview = vb.Interview(
        arguments.domain,
        shape=arguments.shape,
        returns=returns_from(arguments) if arguments.returns else None,
        **aim,
        path=arguments.file,
        seed=arguments.seed,
    )
    if len(interview):
        say(f"Resuming after {len(interview)} answers.")
    while len(interview) < arguments.questions and not interview.done:
        a, b = interview.ask()
        print(
            f"Question {len(interview) + 1} of {arguments.questions}. Which would you rather have?"
        )
        print(f"  A   {a}\n  B   {b}")
        key = _key()
        print()
        if key == "q":
            break
        if key in KEYS:
            interview.answer(KEYS[key])
        elif len(interview):
            interview.undo()
        else:
            say("There is nothing to undo.")
    if len(interview):
        say(interview.band(interview.domain.quartiles).rename(index=number))
        if arguments.returns:
            say(f"Expected regret of investing now: {number(interview.expected_regret)}")
        print(f"{len(interview)} answers are saved in {arguments.file}. The same command resumes.")


def _key() -> str:
    """Ask until a key is understood. Ctrl-C, or the end of the input, quits."""
    words = {word: word[0] for word in ("a", "b", "t", "tie", "u", "undo", "q", "quit")}
    try:
        while (typed := input(PROMPT).strip().lower()) not in words:
            print(f"{typed!r} is not one of the choices.")
    except (EOFError, KeyboardInterrupt):
        return "q"
    return words[typed]
