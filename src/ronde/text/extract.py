"""The part of an HTML or JSON document that a reader would see."""

import json
from typing import Any

from ronde.model.errors import CannotSee

_UNSEEN = ["script", "style", "noscript", "template", "svg", "head"]
_BLOCKS = (
    "address,article,aside,blockquote,br,dd,details,div,dl,dt,fieldset,figcaption,figure,footer,"
    "form,h1,h2,h3,h4,h5,h6,header,hr,li,main,nav,ol,option,p,pre,section,summary,table,tr,ul"
)
_BREAK = "\ue000"


def check_selector(selector: str) -> None:
    if selector.startswith("$"):
        import jsonpath

        try:
            jsonpath.compile(selector)
        except jsonpath.JSONPathError:
            raise ValueError(f'"{selector}" is not a JSONPath. Write it like $.build.sha') from None
        return
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ValueError(
            f'"{selector}" is not a CSS selector. Write it like #price, or $.price for JSON.'
        ) from None


def _nothing_selected(selector: str) -> CannotSee:
    return CannotSee(
        f'the selector "{selector}" finds nothing',
        remedy="Check it with `ronde check`; the part may have been renamed or removed.",
    )


def html_text(html: str, selector: str = "") -> str:
    """Visible text, one block a line."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    if not selector:
        tree.strip_tags(_UNSEEN)
    for node in tree.css(_BLOCKS):
        node.insert_before(_BREAK)
        node.insert_after(_BREAK)
    for node in tree.css("td,th"):
        node.insert_after(" ")
    roots = tree.css(selector or "body")
    raw = _BREAK.join(root.text() or root.attributes.get("content") or "" for root in roots)
    text = "\n".join(filter(None, (" ".join(line.split()) for line in raw.split(_BREAK))))
    if selector and not text:
        raise _nothing_selected(selector)
    return text


def json_text(source: str, selector: str = "") -> str:
    """Sorted keys, one value a line. A selected string comes without its quotes."""
    try:
        values: list[Any] = [json.loads(source)]
    except (ValueError, RecursionError):
        raise CannotSee("the text is not valid JSON", transient=True) from None
    if selector:
        import jsonpath

        values = jsonpath.findall(selector, source)
        if not values:
            raise _nothing_selected(selector)
    return "\n".join(
        value
        if isinstance(value, str)
        else json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)
        for value in values
    )


def select(source: str, selector: str) -> str:
    """The part that `--select` names: a JSONPath starts with `$`, anything else is CSS."""
    return (json_text if selector.startswith("$") else html_text)(source, selector)
