"""What a page says, taken from its HTML."""

import html
import re

from app.formats import TIMES


def words(answer):
    text = re.sub(r"<[^>]*>", " ", answer.text.replace("<wbr>", ""))
    return " ".join(html.unescape(text).replace(TIMES, "x").split())


def link(answer, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{text}<', answer.text)[1])


def listed(answer):
    """The ids in its tables of submissions."""
    return re.findall(r'<td class="wide"><a class="mono"[^>]*>(\w+)<', answer.text)
