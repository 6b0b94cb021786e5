"""Reports as a newcomer reads them, and a class from its page to its report."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import vnm_bayes as vb
from vnm_bayes.cli import main

MANUAL = (Path(__file__).parents[1] / "docs/teaching.md").read_text("utf-8")
# A student reads each question off the screen, and feels each option with a Gumbel error.
STUDENT = """([person, power, errors]) => {
  const visible = (selector) => document.querySelector(`:not([hidden]) > ${selector}`);
  let now = 1e9;
  performance.now = () => (now += 1000);
  document.querySelector("input").value = person;
  document.querySelector("form").requestSubmit();
  for (const pair of errors) {
    const options = [visible("[data-side=A]"), visible("[data-side=B]")];
    const [a, b] = options.map((option, side) => {
      const branches = [...option.innerText.matchAll(/\\$(\\d+)\\s+(?:(\\d+)%|for sure)/g)];
      const worth = ([, x, p]) => ((p ?? 100) / 100) * (x / 100) ** power;
      return branches.reduce((sum, branch) => sum + worth(branch), pair[side]);
    });
    options[a > b ? 0 : 1].click();
  }
}"""


@pytest.fixture
def opened(phone, fits_the_screen):
    """Opens a report, checks what holds for all of them, and returns its findings."""

    def open_report(folder):
        phone.goto(Path(folder, "report.html").resolve().as_uri())
        expect(phone.locator("#findings strong").first).to_be_in_viewport()
        for closed in phone.locator("details:not([open]) > summary").element_handles():
            closed.tap()
        assert not re.findall(r"\b(?:nan|inf|None)\b|\de[-+]\d|\w='", phone.inner_text("body"))
        assert fits_the_screen()
        assert phone.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        return phone.inner_text("#findings")

    return open_report


def test_forty_students_pages_become_a_class_report_by_the_manuals_commands(phone, opened):
    commands = re.findall(r"^uv run vnm-bayes (.*)", MANUAL, re.MULTILINE)
    write, report = (shlex.split(command) for command in commands[:2])
    assert main(write) == 0
    rng, codes = np.random.default_rng(1), []
    powers = pd.Series(rng.lognormal(np.log(0.6), 0.4, 40), [f"S{n:02}" for n in range(40)])
    phone.on("dialog", lambda dialog: dialog.accept())
    for person, power in powers.items():
        phone.goto(Path("questionnaire.html").resolve().as_uri())
        phone.evaluate(STUDENT, [person, power, rng.gumbel(0, 0.07, (40, 2)).tolist()])
        codes.append(phone.inner_text("#code"))
        phone.get_by_role("button", name="Start again").dispatch_event("click")
    Path("codes.txt").write_text("\n".join(codes))
    assert main(report) == 0

    assert opened("vnm-bayes-codes").startswith("Clearly risk averse. To the typical person")
    table = phone.locator("details.people").first
    expect(table.locator("th")).to_have_text(
        [re.compile(x) for x in ("Person", "posterior", "MLE")]
    )
    rows = table.locator("tr:has(td)")
    flagged = rows.evaluate_all("rows => rows.map((row) => !!row.cells[0].children.length)")
    assert flagged == sorted(flagged, reverse=True) and any(flagged)
    pattern = r"(S\d\d)\b[^\d]*([\d.]+)\s+([\d.]+) to ([\d.]+)\s"
    shown = [re.match(pattern, text).groups() for text in rows.all_inner_texts()]
    shown = (
        pd.DataFrame(shown, columns=["id", "sum", "lower", "upper"]).set_index("id").astype(float)
    )
    truth = (100 * 0.5 ** (1 / powers))[shown.index]
    assert len(shown) == 40 and shown["sum"].corr(truth) > 0.7
    assert truth.between(shown["lower"], shown["upper"]).mean() >= 0.75


def answers(utility, sigma, n=400):
    questions = vb.random_questions(n, outcomes=range(-40, 101, 10), domain=(-40, 100), seed=1)
    return vb.simulate(utility, sigma=sigma, questions=questions, seed=1).to_frame()


def test_a_persons_report(opened):
    answers(lambda x: np.minimum(x, 2.5 * x), 8, 2000).to_csv("one.csv", index=False)
    assert main(["fit", "one.csv", "--out", "out"]) == 0
    findings = opened("out")
    for said in ("Clearly risk averse", "-40 or 100", "Clearly loss averse", "90%", "was assumed"):
        assert said in findings


def test_a_report_names_the_option_that_the_answers_ask_for(phone, opened):
    questions = vb.random_questions(400, outcomes=8, domain=(0, 100), seed=1)
    biased = vb.simulate(np.sqrt, sigma=1, bias=1.5, questions=questions, seed=1)
    biased.to_frame().to_csv("one.csv", index=False)
    command = ["fit", "one.csv", "--method", "mle", "--family", "crra", "--out", "out"]
    assert main(command) == 0
    assert re.search(r"clearly better with .*--bias", opened("out"))
    offered = phone.locator("#alternatives td:first-child").all_inner_texts()
    assert "--weighting prelec" in [text.split("\n")[0].strip() for text in offered]
    assert main([*command, "--bias", "--weighting", "prelec"]) == 0
    assert "--bias" not in opened("out")
    expect(phone.get_by_alt_text("probability weighting")).to_be_visible()


def test_awkward_people_get_no_nan_and_come_first(phone, opened):
    people = {
        "ordinary": answers(lambda x: x, 10),
        "<i>never-slips</i>" + "x" * 40: answers(lambda x: x, 1e-3, 20),
        "reversed": answers(lambda x: -x, 5),
    }
    pd.concat(people, names=["person"]).to_csv("study.csv")
    assert main(["fit", "study.csv", "--method", "mle", "--out", "all"]) == 0
    assert "of 3 people" in opened("all")
    names = phone.locator("details.people").first.locator("td:first-child").all_inner_texts()
    assert [name.split()[0] for name in names] == [*list(people)[1:], "ordinary"]
    assert main(["fit", "study.csv", "--method", "mle", "--person", "reversed", "--out", "r"]) == 0
    assert opened("r").startswith("Nothing reliable was found.")
