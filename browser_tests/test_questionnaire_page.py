"""The questionnaire, as students use it."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import vnm_bayes as vb

QUESTIONS = vb.Choices.from_questions(
    [({2.5: 1}, {-1500: 0.25, 0: 0.25, 120_000: 0.5}), *vb.holt_laury()[:6]]
)
PAGE = vb.Questionnaire(QUESTIONS, title="</script><b>Week 1 & 2</b>", currency="€")
NO_STORAGE = "Object.defineProperty(window, 'localStorage', { get() { throw Error('denied'); } })"


def start(phone, person):
    PAGE.save("page.html")
    phone.clock.install()
    phone.goto(Path("page.html").resolve().as_uri())
    phone.get_by_label("Your id").fill(person)
    phone.get_by_role("button", name="Start").tap()


def answer(phone, sides):
    for side in sides:
        phone.clock.fast_forward(1000)
        phone.locator(f".question:visible [data-side={side}]").tap()


def test_each_lottery_is_drawn_and_a_title_stays_text(phone, fits_the_screen):
    start(phone, "s1")
    expect(phone.locator("h1")).to_have_text(PAGE.title)
    sure, gamble = phone.locator(".option:visible").all()
    expect(sure).to_have_text("A €2.50 for sure")
    expect(gamble).to_have_text("B €120,000 50% chance €0 25% chance Lose €1,500 25% chance")
    wheel = gamble.locator(".wheel").evaluate("wheel => getComputedStyle(wheel).backgroundImage")
    assert all(f"{degrees}deg" in wheel for degrees in (180, 270, 360))
    assert fits_the_screen() and gamble.bounding_box()["y"] + gamble.bounding_box()["height"] < 640


@pytest.mark.parametrize("script", ["", NO_STORAGE], ids=["with storage", "without"])
def test_answers_survive_a_reload_and_end_in_their_code(phone, script):
    phone.add_init_script(script)
    start(phone, " ab12 ")
    answer(phone, "ABB")
    phone.get_by_role("button", name="Back").tap()
    phone.reload()
    expect(phone.locator("h2:visible")).to_have_text("Question 3 of 7")
    answer(phone, "ABBAB")
    phone.reload()
    phone.get_by_role("button", name="Copy").tap()
    copied = phone.evaluate("navigator.clipboard.readText()").strip()
    assert copied == phone.inner_text("#code") == PAGE.code("AB12", "ABABBAB")

    phone.once("dialog", lambda dialog: dialog.accept())
    phone.get_by_role("button", name="Start again").tap()
    phone.reload()
    expect(phone.get_by_label("Your id")).to_have_value("")


def test_a_double_tap_answers_once(phone):
    start(phone, "s1")
    phone.clock.fast_forward(1000)
    phone.clock.pause_at(phone.evaluate("Date.now()") / 1000 + 60)
    phone.locator(".question:visible [data-side=A]").dblclick()
    expect(phone.locator("h2:visible")).to_have_text("Question 2 of 7")


def test_an_id_that_no_code_can_carry_is_refused(phone):
    start(phone, "Zoë B")
    expect(phone.get_by_label("Your id")).to_be_visible()
    expect(phone.locator(".question:visible")).to_have_count(0)
