"""The Markdown of lessons: CommonMark with tables and $formulas$, and no raw HTML."""

import html
import re
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, tostring

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# The MathML `display` attribute for each type of formula token.
FORMULA_DISPLAYS = {"math_inline": "inline", "math_inline_double": "block"}


def _adjust_spacing(element: Element) -> None:
    """Adjust `element` where browsers' MathML spacing differs from TeX's."""
    if element.tag == "msup" and element[-1].text == "′":
        element.tag = "mrow"  # The prime glyph is already raised.
    for previous, child in pairwise(element):
        if child.text in ("∂", "/") or (child.text == "−" and previous.text in ("=", "(")):
            child.attrib |= {"lspace": "0", "rspace": "0"}


def render_mathml(latex: str, display: str = "inline") -> str:
    """Convert `latex` to MathML. Raises ValueError if it cannot be parsed."""
    from latex2mathml.converter import convert_to_element

    try:
        formula = convert_to_element(latex, display=display)
    except Exception as error:  # latex2mathml's exceptions have no common base class.
        raise ValueError(latex) from error
    # latex2mathml's serializer unescapes all text, so \text{<b>} would become markup.
    for element in formula.iter():
        element.attrib = {name: html.unescape(value) for name, value in element.items()}
        element.attrib.pop("href", None)
        element.text = element.text and html.unescape(element.text)
        if element.tag == "mi" and re.fullmatch(r"\\[a-zA-Z]+", element.text or ""):
            raise ValueError(latex)  # Unknown LaTeX command.
    for element in formula.iter():
        _adjust_spacing(element)
    return tostring(formula, encoding="unicode")


render_cached_mathml = cache(render_mathml)


@cache
def get_markdown_parser() -> MarkdownIt:
    """Return the shared parser. Tokens of a type in FORMULA_DISPLAYS have LaTeX in `content`."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("lheading")
    # Disallowing adjacent spaces and digits keeps "$5 or $6" as text.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    # Parse $$...$$ as an inline token too, so that it stays inside its paragraph.
    return parser.disable("math_block")
