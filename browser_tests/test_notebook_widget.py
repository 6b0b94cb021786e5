"""The interview's widget, in a real notebook server."""

import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

CELL = """import vnm_bayes as vb
vb.interview_widget(vb.Interview((0, 1000), path="answers.csv", seed=1))"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return found


@pytest.fixture
def notebook_url(tmp_path):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)], metadata=kernel)
    nbformat.write(notebook, "interview.ipynb")
    folders = dict.fromkeys(["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR"], str(tmp_path))
    token = secrets.token_hex()
    command = [sys.executable, "-m", "notebook", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    with subprocess.Popen(command, env=os.environ | folders | {"JUPYTER_TOKEN": token}) as server:
        try:
            details = wait_for(lambda: "".join(map(str, tmp_path.glob("jpserver-*.json"))))
            url = json.loads(wait_for((tmp_path / details).read_text))["url"]
            yield f"{url}notebooks/interview.ipynb?token={token}"
        finally:
            server.terminate()


def test_clicks_are_saved_and_undone(browser, notebook_url, tmp_path):
    def saved():
        file = tmp_path / "answers.csv"
        return pd.read_csv(file)["choice"].dropna().tolist() if file.exists() else []

    def run_the_cell():
        page.locator(".jp-CodeCell .cm-content").press("Control+Enter")
        page.wait_for_timeout(500)
        return page.locator(".jp-InputPrompt").inner_text() != "[ ]:"

    page = browser.new_page()
    page.goto(notebook_url)
    # Until its kernel has started, Jupyter ignores the keys, or answers them with a dialog.
    dialog = page.locator(".jp-Dialog")
    page.add_locator_handler(dialog, lambda: dialog.locator(".jp-mod-accept").click())
    kernels = notebook_url.replace("notebooks/interview.ipynb", "api/kernels")
    wait_for(lambda: any(one["connections"] for one in page.request.get(kernels).json()))
    wait_for(run_the_cell)
    widget = page.locator(".jp-OutputArea-output .widget-vbox").first
    options = widget.locator("button.mod-primary")
    expect(options).to_have_count(2, timeout=60_000)

    for side, expected in ((0, ["A"]), (1, ["A", "B"])):
        before = widget.inner_html()
        options.nth(side).click()
        wait_for(lambda before=before: widget.inner_html() != before)
        wait_for(lambda expected=expected: saved() == expected)
        page.wait_for_timeout(1000)  # a quicker click would be taken for half of a double one
    expect(widget.locator("svg polygon")).to_be_visible()
    widget.get_by_role("button", name="Undo").click()
    wait_for(lambda: saved() == ["A"])
    page.close()
