"""From an answer to what is compared: HTML, JSON, a feed, XML, a PDF or plain text."""

import re
import sys

from msgspec import Struct

from ronde.net.http import Response
from ronde.text import extract, metrics
from ronde.text.clean import clean
from ronde.text.layout import Layout, layout_of
from ronde.watches import document

_XML = re.compile(r"\s*(?:<\?xml\b|<(?:rss|feed|rdf:RDF)[\s>])")
_XHTML = re.compile(r"<(?:!doctype )?html\b", re.IGNORECASE)
# What keeps JSON from being run as a script, or makes it one (JSONP).
_GUARD = re.compile(r"\s*(?:\)\]\}'?,?|while ?\(1\);|for ?\(;;\);)")
_CALLBACK = re.compile(r"\s*(?:/\*\*/)?\s*[\w$.]{1,200}\(\s*(?=[{\[])")


class Page(Struct, frozen=True):
    """What a reader gets from one answer. It is cleaned, and not redacted."""

    text: str
    layout: Layout = Layout()
    is_feed: bool = False


def _is_pdf(response: Response) -> bool:
    return response.body.startswith(b"%PDF-")


def effort(response: Response) -> int:
    """The size to give `without_blocking`. Even a small PDF is slow to read."""
    return sys.maxsize if _is_pdf(response) else len(response.body)


def source_of(response: Response) -> str:
    """The body's text, without a wrapper around its JSON."""
    source = response.text
    if guard := _GUARD.match(source):
        return source[guard.end() :]
    if (call := _CALLBACK.match(source)) and source.rstrip("; \r\n").endswith(("})", "])")):
        return source[call.end() : source.rindex(")")]
    return source


def read(response: Response, selector: str) -> Page:
    """Raises CannotSee if there is nothing to compare."""
    page = _read(response, selector)
    return Page(clean(page.text), page.layout.map(clean), page.is_feed)


def _read(response: Response, selector: str) -> Page:
    if _is_pdf(response) and not selector:
        from ronde.text.pdf import pdf_text

        return Page(pdf_text(response.body) or document.text_of(response, ""))
    if document.is_binary(response):
        return Page(document.text_of(response, selector))
    source = source_of(response)
    if not source.strip() or (selector and metrics.selects(source, selector)):
        page = None
    elif selector.startswith("$"):
        page = Page(extract.json_text(source, selector) or '""')
    elif _is_xml(response, source):
        page = _xml(source, selector)
    elif document.is_html(response):
        tree = extract.parse_html(source)
        del source  # the tree of a large page leaves no room for it
        roots = extract.visible_parts(tree, selector)
        text = extract.visible_text(roots) or document.text_of(response, selector)  # which says why
        return Page(text, layout_of(roots, text, selected=bool(selector)))
    elif not selector and not source.lstrip().startswith(("{", "[", "<", '"')):
        page = Page(source.strip())  # also under a JSON label
    else:
        page = None
    return page or Page(document.text_of(response, selector, source))


def _is_xml(response: Response, source: str) -> bool:
    if _XHTML.search(source, 0, 1000) and not re.search("<(?:rss|feed)", source[:1000]):
        return False
    media = document.media_type(response)
    return bool(_XML.match(source)) or (media.endswith("xml") and "html" not in media)


def _xml(source: str, selector: str) -> Page | None:
    from ronde.text import feeds, markup

    root = markup.parse_xml(source)
    if root is None:
        return None
    if selector:
        return Page(markup.select_xml(root, selector))
    items = feeds.feed_text(root)
    return Page(items, is_feed=True) if items else Page(markup.xml_text(root))
