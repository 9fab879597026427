"""What a page says, taken from its HTML."""

import html
import re

from app.formats import TIMES


def words(answer):
    text = re.sub(r"<[^>]*>", " ", answer.text.replace("<wbr>", ""))
    return " ".join(html.unescape(text).replace(TIMES, "x").split())


def link(answer, text, last=False):
    return html.unescape(re.findall(rf'href="([^"]*)"[^>]*>{text}<', answer.text)[-last])


def marked_lines(answer):
    return re.findall(r'id="(\w+)" class="line faulty"', answer.text)


def listed(answer):
    """The ids in its tables of submissions."""
    return re.findall(r'<td class="wide"><a class="mono"[^>]*>(\w+)<', answer.text)
