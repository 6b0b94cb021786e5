"""An interview in a notebook."""

from collections.abc import Callable
from functools import partial
from html import escape
from time import monotonic

import ipywidgets as widgets
import numpy as np

from vnm_bayes.data.lottery import Lottery
from vnm_bayes.design.interview import Interview
from vnm_bayes.design.wording import Wording
from vnm_bayes.errors import InputError, check_whole

SIZE = 240
DOUBLE_CLICK = 0.5


def interview_widget(interview: Interview, *, questions: int = 30) -> widgets.VBox:
    """Return buttons that put an interview's questions, beside its band, which each click updates.

    It puts them in the interview's words, and says where the answers are saved and when to stop.
    If the interview has moved on elsewhere, a click records nothing and shows the open question.

    Parameters
    ----------
    interview : Interview
        The interview to put. It saves each answer, if it has a path.
    questions : int
        After so many answers the widget says that the person may stop, unless the interview is
        `Interview.done` sooner, or the answers still look like guesses.

    Returns
    -------
    ipywidgets.VBox
        The widget, which a notebook displays.

    Examples
    --------
    >>> interview = vb.Interview(domain=(0, 1000), seed=1)
    >>> widget = vb.interview_widget(interview)  # as the last line of a cell, this shows it
    """
    if not isinstance(interview, Interview):
        raise InputError(f"Expected an Interview, and got a {type(interview).__name__}.")
    check_whole("questions", questions, 1)
    heading, band, pictures = widgets.HTML(), widgets.HTML(), [widgets.HTML(), widgets.HTML()]

    on_screen, last_click = None, -np.inf

    def refresh(note: str = "") -> None:
        nonlocal on_screen
        on_screen = len(interview), interview.ask()
        undo.disabled = not len(interview)
        heading.value = (
            f"<b>Question {len(interview) + 1}.</b> {interview.wording.prompt}<br>"
            f"{_when_to_stop(interview, questions)} {_where_saved(interview)}{note}"
        )
        for picture, lottery in zip(pictures, interview.ask(), strict=True):
            picture.value = _lottery_bars(lottery, interview.wording)
        band.value = _band_picture(interview)

    def button(
        label: str, action: Callable[[], None], style: str = "", pause: float = DOUBLE_CLICK
    ) -> widgets.Button:
        def click(_: widgets.Button) -> None:
            nonlocal last_click
            # The second half of a double click would answer a question that no one has read.
            if monotonic() - last_click < pause:
                return
            try:
                if on_screen != (len(interview), interview.ask()):
                    raise InputError("the interview had moved on elsewhere. It now stands here.")
                action()
                refresh()
            except InputError as error:
                refresh(f"<br>Not recorded: {escape(str(error))}")
            last_click = monotonic()

        made = widgets.Button(description=label, button_style=style)
        made.on_click(click)
        return made

    options = [
        widgets.VBox(
            [picture, button(f"Choose {side}", partial(interview.answer, side), "primary")]
        )
        for picture, side in zip(pictures, "AB", strict=True)
    ]
    undo = button("Undo", interview.undo, pause=0)
    others = widgets.HBox([button("No preference", partial(interview.answer, "tie")), undo])
    refresh()
    row = widgets.HBox([*options, band], layout={"flex_flow": "row wrap", "grid_gap": "24px"})
    return widgets.VBox([heading, row, others])


def _when_to_stop(interview: Interview, questions: int) -> str:
    if interview.done:
        return "<b>That is enough to invest on; you may stop.</b>"
    if len(interview) < questions:
        return f"About {questions} answers are enough."
    if interview.attentive:
        return "<b>That is enough; you may stop.</b>"
    return "These answers cannot yet be told from guesses; please take your time over a few more."


def _where_saved(interview: Interview) -> str:
    if interview.path is None:
        return "Answers are not saved to a file, and last only while this notebook runs."
    return f"Each answer is saved in {escape(str(interview.path))}, so you can go on later."


def _lottery_bars(lottery: Lottery, wording: Wording) -> str:
    """A bar for each branch, as long as its probability, with the best outcome first."""
    rows = "".join(
        f'<div style="margin: 8px 0"><b>{escape(wording.outcome(outcome))}</b> '
        f"{'for sure' if chance == 1 else f'with chance {chance:.0%}'}"
        f'<div style="background: #8883"><div style="background: #1f77b4; height: 16px; '
        f'width: {chance:.0%}"></div></div></div>'
        for outcome, chance in zip(lottery.outcomes[::-1], lottery.probabilities[::-1], strict=True)
    )
    return f'<div style="width: 240px; min-height: 140px; line-height: 1.4">{rows}</div>'


def _band_picture(interview: Interview) -> str:
    """The band as SVG, which is redrawn far faster than a Matplotlib figure."""
    shares = np.linspace(0, 1, 25) ** 1.5
    low, high = interview.domain
    first, last = (escape(interview.wording.money(end)) for end in interview.domain)
    band = interview.band(low + (high - low) * shares)
    lower, estimate, upper = (
        [
            f"{20 + SIZE * x:.1f},{170 - 150 * u:.1f}"
            for x, u in zip(shares, band[line], strict=True)
        ]
        for line in ("lower", "estimate", "upper")
    )
    return (
        f'<svg width="{SIZE + 30}" height="200" font-size="11" fill="currentColor">'
        f'<polygon points="{" ".join(lower + upper[::-1])}" fill="#1f77b4" opacity="0.25"/>'
        f'<polyline points="{" ".join(estimate)}" fill="none" stroke="#1f77b4" stroke-width="2"/>'
        f'<path d="M20 20V170H{SIZE + 20}" fill="none" stroke="#888"/>'
        f'<text x="20" y="11">Utility, {band.columns.name}</text>'
        f'<text x="8" y="26">1</text><text x="8" y="172">0</text>'
        f'<text x="20" y="186">{first}</text>'
        f'<text x="{SIZE + 20}" y="186" text-anchor="end">{last}</text></svg>'
    )
