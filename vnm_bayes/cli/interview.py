"""``vnm-bayes interview``: adaptive questions in the terminal."""

from argparse import Namespace
from pathlib import Path

import vnm_bayes as vb
from vnm_bayes.cli.destinations import check_outputs
from vnm_bayes.cli.output import say
from vnm_bayes.cli.portfolio import LIMITS, returns_from
from vnm_bayes.errors import InputError, check_whole
from vnm_bayes.files import real_path
from vnm_bayes.result.interval import number

KEYS = {"a": "A", "b": "B", "t": "tie"}
PROMPT = "a, b, t (tie), u (undo) or q (quit): "


def run(arguments: Namespace) -> None:
    check_whole("--questions", arguments.questions, 1)
    fit_file = arguments.fit or str(Path(arguments.file).parent / f"{Path(arguments.file).stem}.nc")
    check_outputs([arguments.file, fit_file], [arguments.returns])
    names = ("wealth", "outcomes", "currency", "stop_regret", *LIMITS)
    returns = returns_from(arguments) if arguments.returns else None
    interview = vb.Interview(
        arguments.domain,
        shape=arguments.shape,
        returns=returns,
        **{name: getattr(arguments, name) for name in names},
        path=arguments.file,
        seed=arguments.seed,
    )
    if len(interview):
        say(f"Resuming after {len(interview)} answers.")
    if arguments.fit is None and real_path(fit_file).exists() and not _is_own(fit_file, interview):
        raise InputError(
            f"{fit_file} is no earlier fit of this interview, and would be replaced; name another "
            "file with --fit."
        )
    finished = _ask(interview, arguments.questions)
    if not len(interview):
        return
    say(interview.band(interview.domain.quartiles).rename(index=number))
    if returns:
        regret = number(interview.expected_regret)
        say(f"Expected regret of investing now, for {returns.holding_period}: {regret}")
    print(f"{len(interview)} answers are saved in {arguments.file}. The same command resumes.")
    if not interview.attentive:
        print("So far they cannot be told from guesses, and a portfolio would refuse them.")
    if finished or interview.attentive:
        print("Fitting them, which takes a few seconds.", flush=True)
        interview.fit().save(fit_file)
        print(f"Wrote the fit to {fit_file}, for vnm-bayes portfolio.")


def _is_own(fit_file: str, interview: vb.Interview) -> bool:
    try:
        saved = vb.load(fit_file)
    except InputError:
        return False
    same_seed = isinstance(saved, vb.Fit) and saved.details.get("seed") == interview.seed
    return same_seed and len(interview) > 0


def _ask(interview: vb.Interview, questions: int) -> bool:
    """Put questions, and return whether the person stayed to the end."""
    while len(interview) < questions and not interview.done:
        a, b = map(interview.describe, interview.ask())
        print(f"Question {len(interview) + 1} of {questions}. {interview.wording.prompt}")
        print(f"  A   {a}\n  B   {b}")
        key = _key()
        print()
        if key == "q":
            return False
        if key in KEYS:
            interview.answer(KEYS[key])
        elif len(interview):
            interview.undo()
        else:
            say("There is nothing to undo.")
    return True


def _key() -> str:
    """Ask until a key is understood. Ctrl-C, or the end of the input, quits."""
    words = {word: word[0] for word in ("a", "b", "t", "tie", "u", "undo", "q", "quit")}
    try:
        while (typed := input(PROMPT).strip().lower()) not in words:
            print(f"{typed!r} is not one of the choices.")
    except (EOFError, KeyboardInterrupt):
        return "q"
    return words[typed]
