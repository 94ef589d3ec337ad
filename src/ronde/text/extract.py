"""The part of an HTML or JSON document that a reader would see."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import StringIO
from typing import TYPE_CHECKING, Any

from ronde.model.errors import CannotSee
from ronde.model.limits import MAX_BYTES
from ronde.text import metrics
from ronde.text.nesting import flattened

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_TAGS = 500_000  # each takes several hundred bytes once parsed
# React streams a page's parts in hidden elements with ids such as S:1, then moves them into view.
_UNSEEN = (
    'script,style,noscript,template,iframe,title,desc,[hidden]:not([id^="S:"]),'
    '[style*="display:none" i],[style*="display: none" i]'
)
_BLOCKS = frozenset(
    "address article aside blockquote br caption center dd details dialog div dl dt fieldset "  # noqa: SIM905
    "figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre "
    "section summary table tr ul".split()
)
_SPACED = frozenset(("td", "th", "button", "input", "text"))
_STRETCH = 100_000
_BREAK = "\ufdd0"  # a noncharacter: icon fonts use the private ones
# Two elements' texts stay two words, or noise in one would mask the other. A drop cap stays joined.
_SEAM = "\ufdd1"
_GLUE = re.compile(rf"{_SEAM}(?:(?<=\w\w.)|(?<=\d.))(?=\w\w|\d)", re.ASCII)


class NotJson(CannotSee):
    """A text that should be JSON isn't."""


class NothingSelected(CannotSee):
    """The document has no such part."""

    def __init__(self, selector: str, *, transient: bool = False) -> None:
        super().__init__(
            f'the selector "{selector}" finds nothing',
            remedy="Check it with `ronde check`; the part may have been renamed or removed.",
            transient=transient,
        )


def check_selector(selector: str) -> None:
    if selector.startswith("$"):
        import jsonpath

        try:
            jsonpath.compile(selector)
        except jsonpath.JSONPathError:
            raise ValueError(f'"{selector}" is not a JSONPath. Write it like $.build.sha') from None
        return
    if metrics.is_selector(selector):
        metrics.parse_selector(selector)
        return
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ValueError(
            f'"{selector}" is not a CSS selector. Write it like #price, or $.price for JSON.'
        ) from None


def parse_selector(selector: str) -> str:
    """The parser of an option that takes a CSS selector or a JSONPath."""
    check_selector(selector)
    return selector


def html_text(html: str, selector: str = "") -> str:
    """Visible text, one block a line. A part that `selector` names counts even if it is hidden."""
    text = visible_text(visible_parts(parse_html(html), selector))
    if selector and not text:
        raise NothingSelected(selector)
    return text


def check_tag_count(markup: str) -> None:
    if markup.count("<") - markup.count("</") > MAX_TAGS:
        raise CannotSee(
            f"the page has more than the limit of {MAX_TAGS:,} tags",
            remedy="Watch a smaller page, or the data that it is made from.",
        )


def parse_html(html: str) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    check_tag_count(html)
    tree = LexborHTMLParser(flattened(html), scripting=True)
    tree.raw_html = b""  # a copy that the tree has no use for
    return tree


def visible_parts(tree: "LexborHTMLParser", selector: str = "") -> "list[LexborNode]":
    """The body or the selected elements, without what is hidden, ready for `visible_text`."""
    roots = outermost(tree.css(selector or "body"))
    for root in roots:
        _mark_breaks(root)
    return roots


def visible_text(nodes: "Iterable[LexborNode]") -> str:
    """Of the elements that `visible_parts` gave, or of elements inside them."""
    lines = (" ".join(block.split()) for node in nodes for block in _blocks(node))
    return "\n".join(filter(None, lines))


def _blocks(node: "LexborNode") -> "Iterator[str]":
    text = node.text(separator=_SEAM)
    if text.count(_SEAM) == len(text):
        yield node.attributes.get("content") or node.attributes.get("value") or ""
    start = 0
    while start < len(text):  # a stretch at a time: the pieces of a whole page outweigh it
        end = text.find(_BREAK, start + _STRETCH) + 1 or len(text)
        yield from _GLUE.sub(" ", text[start:end]).replace(_SEAM, "").split(_BREAK)
        start = end


def outermost(nodes: "list[LexborNode]") -> "list[LexborNode]":
    """A match inside another match is already part of its text."""
    inside = dict.fromkeys((node.mem_id for node in nodes), True)
    found = []
    for node in {node.mem_id: node for node in nodes}.values():
        path = []
        parent = node.parent
        while parent is not None and parent.mem_id not in inside:
            path.append(parent.mem_id)
            parent = parent.parent
        nested = parent is not None and inside[parent.mem_id]
        inside.update(dict.fromkeys(path, nested))
        if not nested:
            found.append(node)
    return found


def _mark_breaks(root: "LexborNode") -> None:
    for node in root.css(_UNSEEN):
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)
    for node in list(root.traverse()):
        tag = node.tag
        if tag in _BLOCKS:
            previous = node.prev
            if previous is None or previous.text_content != _BREAK:
                node.insert_before(_BREAK)
            node.insert_after(_BREAK)
            if tag == "pre":
                for part in list(node.traverse(include_text=True)):
                    if part.is_text_node:
                        part.replace_with((part.text_content or "").replace("\n", _BREAK))
        elif tag in _SPACED:
            is_button = tag == "input" and node.attributes.get("type") in ("submit", "button")
            node.insert_after(f" {node.attributes.get('value') or ''} " if is_button else " ")


def json_text(source: str, selector: str = "") -> str:
    """Sorted keys, one value a line. A selected string comes without its quotes."""
    try:
        values: list[Any] = [json.loads(source)]
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise NotJson("the text is not valid JSON", transient=True) from None
    if selector:
        import jsonpath

        try:
            # A string would be taken for a document to parse.
            values = jsonpath.findall(selector, source if isinstance(values[0], str) else values[0])
        except (jsonpath.JSONPathError, RecursionError):
            values = []
        if not values:
            raise NothingSelected(selector)
    return "\n".join(value if isinstance(value, str) else _laid_out(value) for value in values)


def _laid_out(value: Any) -> str:
    # No commas: with them, a new last item would change the line before it too.
    encoder = json.JSONEncoder(indent=2, sort_keys=True, ensure_ascii=False, separators=("", ": "))
    text = StringIO()
    with suppress(RecursionError):
        for part in encoder.iterencode(value):
            text.write(part)
            if text.tell() > 5 * MAX_BYTES:
                break
        else:
            return text.getvalue()
    raise _too_deep()


def _too_deep() -> CannotSee:
    return CannotSee("the JSON is nested too deeply", remedy="Watch a smaller part of the data.")


def select(source: str, selector: str) -> str:
    """The part that `--select` names: a JSONPath starts with `$`; else a metric, or CSS."""
    if metrics.selects(source, selector):
        return metrics.select(source, selector)
    return (json_text if selector.startswith("$") else html_text)(source, selector)
