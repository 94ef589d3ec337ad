"""Telling a message's own words from the thread that it quotes."""

import re

from ronde.text.extract import html_text

_ATTRIBUTION = re.compile(
    r"(On|Le|Am|El|Il|Op|Em|Den) .{0,250}"
    r"\b(wrote|a écrit|schrieb|escribió|ha scritto|schreef|escreveu|skrev)\b.{0,120}:"
)
_DIVIDER = re.compile(
    r"-{2,} ?(original message|message d['’]origine|ursprüngliche nachricht|mensaje original) ?-+"
    r"|.{0,20}\b(type your reply|reply|write) above this line.{0,20}",
    re.I,
)
_FROM = re.compile(r"\*?(From|De|Von|Da|Van)\s?:")
_DATE = re.compile(r"\*?(Sent|Date|Envoyé|Gesendet|Datum|Enviado|Inviato|Verzonden)( el)?\s?:")
_QUOTE_MARKUP = (
    "blockquote[type=cite],.gmail_quote,.yahoo_quoted,.moz-cite-prefix,.protonmail_quote"
)
_QUOTE_HEADING = re.compile(r"<(?:div|hr)\b[^<>]{0,200}\bid=\W?(?:x_)?divRplyFwdMsg", re.I)
_MOST_LINKS = 5
_MOST_TAGS = 20_000  # parsing takes time in the square of the nesting


def own_words(text: str, *, replying: bool) -> str:
    """Answers written between quoted lines are kept."""
    lines = [line.rstrip() for line in text.split("\n")]
    last_quoted = max((n for n, line in enumerate(lines) if line.lstrip()[:1] == ">"), default=-1)
    kept: list[str] = []
    number = 0
    while number < len(lines):
        line = lines[number].strip()
        if size := _attribution(lines[number : number + 2]):
            if last_quoted < number:  # the quote that follows has no marks
                break
            number += size
            continue
        heading = replying and _FROM.match(line)
        if heading and any(_DATE.match(each.strip()) for each in lines[number + 1 : number + 4]):
            break
        if _DIVIDER.fullmatch(line):
            # A helpdesk opens its own answer with such a line.
            if any(kept) or "above" not in line.lower():
                break
        elif not line.startswith(">"):
            kept.append(lines[number])
        number += 1
    return "\n".join(kept).strip().rstrip("_").strip()


def _attribution(lines: list[str]) -> int:
    """How many lines "On Monday, Ana wrote:" takes here, as it may be wrapped."""
    if len(lines) > 1 and _attribution(lines[1:]):
        lines = lines[:1]
    for size in range(1, len(lines) + 1):
        joined = " ".join(line.strip() for line in lines[:size])
        if _ATTRIBUTION.fullmatch(joined) and re.search(r"[\d@]", joined):
            return size
    return 0


def html_words(html: str, *, replying: bool, forwarded: bool) -> tuple[str, list[str]]:
    """The visible text outside quotes, and its first links."""
    from selectolax.lexbor import LexborHTMLParser

    html = "<".join(html.split("<", _MOST_TAGS)[:_MOST_TAGS])
    tree = LexborHTMLParser(html if forwarded else _QUOTE_HEADING.split(html, 1)[0])
    if not forwarded:
        for node in reversed(tree.css(_QUOTE_MARKUP + (",blockquote" if replying else ""))):
            node.remove()
    links = [
        address
        for node in tree.css("a[href]")
        if re.match("https?://", address := (node.attributes["href"] or "").strip())
        and node.text().strip()
        and "unsubscribe" not in f"{address} {node.text()}".lower()
    ]
    return html_text(tree.html or ""), list(dict.fromkeys(links))[:_MOST_LINKS]
