"""``vnm-bayes questionnaire``: a page that a class answers on their phones."""

from argparse import Namespace

import vnm_bayes as vb
from vnm_bayes.classroom.questionnaire import check_length
from vnm_bayes.data.reading import read_questions
from vnm_bayes.errors import InputError, check_whole


def run(arguments: Namespace) -> None:
    questions = _questions(arguments)
    page = vb.Questionnaire(questions, title=arguments.title, currency=arguments.currency)
    page.save(arguments.out)
    print(
        f"Wrote {len(questions)} questions to {arguments.out}. Keep that file, and give the class "
        f"a copy. Once their codes are in a file, run:\n  vnm-bayes class {arguments.out} codes.txt"
    )


def _questions(arguments: Namespace) -> vb.Choices:
    if arguments.questions is not None:
        if arguments.length is not None:
            raise InputError("--length is for designed questions; leave it out, or --questions.")
        return read_questions(arguments.questions, domain=arguments.domain)
    length = 40 if arguments.length is None else arguments.length
    check_length(length)
    check_whole("seed", arguments.seed, 0)
    # In any class, some like risk.
    return vb.design_questionnaire(
        length, domain=arguments.domain or (0, 100), shape="increasing", seed=arguments.seed
    )
