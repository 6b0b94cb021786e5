"""Finish the site's pages: typeset equations, offer notebooks, and explain widgets."""

import html
import re
from pathlib import PurePosixPath

from latex2mathml.converter import convert
from mkdocs.plugins import event_priority
from mkdocs.structure.pages import Page

EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
WIDGET = re.compile(r"<pre>(?:[HV]Box|interactive)\(children=.*?</pre>", re.DOTALL)
MATHJAX = re.compile(r"<script data-mkdocs-jupyter-mathjax=.*?</script>", re.DOTALL)
# Equations are laid out well only in a font made for them, and each system has its own.
FONTS = '"Latin Modern Math", "STIX Two Math", "Cambria Math", "DejaVu Math TeX Gyre", math'
STYLE = f"<style>math {{ font-family: {FONTS}; }} td code {{ word-break: normal; }}</style>"


def on_page_content(content: str, page: Page, **_: object) -> str:
    content = EQUATION.sub(_mathml, content) + STYLE
    source = PurePosixPath(page.file.src_uri)
    if source.suffix != ".ipynb":
        return content
    link = f'<p><a href="{source.name}" download>Download this notebook</a></p>'
    return link + WIDGET.sub("<p><em>Run the notebook to use these controls.</em></p>", content)


@event_priority(-100)
def on_post_page(content: str, **_: object) -> str:
    """Browsers draw MathML themselves, so the notebook plugin need not fetch MathJax."""
    return MATHJAX.sub("", content)


def _mathml(equation: re.Match[str]) -> str:
    latex = html.unescape(equation[2])
    if equation[1] == "span":
        return convert(latex)
    block = convert(latex, display="block")
    return f'<div style="overflow: auto hidden; padding: 0.4em 0">{block}</div>'
