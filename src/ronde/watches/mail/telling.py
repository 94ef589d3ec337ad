"""Messages, as notices. Pure."""

from collections.abc import Sequence
from urllib.parse import quote

from ronde.model.events import Finding, Section
from ronde.model.times import moment
from ronde.net.address import host_of
from ronde.text.clean import count, shorten
from ronde.watches.mail.account import GMAIL, Account
from ronde.watches.mail.memory import Letter
from ronde.watches.replies import excerpt

_MOST_NOTICES = 5  # for one look; older messages share one
_GOES_ON = "Nothing to do yet: the wait goes on."


def searchable(letter: Letter) -> str:
    """For `until-match`. A reply's subject is the user's own words, so it is left out."""
    head, text = letter.head, letter.body.text
    unwrapped = " ".join(text.split())  # a phrase may be split over two lines
    return "\n".join(["" if head.repeats_subject else head.subject, text, unwrapped]).strip()


def mention(letter: Letter, now: float) -> str:
    head = letter.head
    return f"{moment(letter.arrived, now)}, from {head.sender}: {head.subject or '(no subject)'}"


def earlier_match(letter: Letter, now: float) -> str:
    lines = (
        f"Latest earlier match: {mention(letter, now)}",
        shorten(" ".join(letter.body.text.split()), 300),
        "It came before the start, so it doesn't count; --since looks back.",
    )
    return "\n".join(filter(None, lines))


class Teller:
    def __init__(self, name: str, account: Account, now: float) -> None:
        self._name = name
        self._account = account
        self._now = now

    def findings(self, letters: Sequence[Letter], final: Letter | None) -> list[Finding]:
        """`final` is the one that ends the wait."""
        told = [each for each in letters[-_MOST_NOTICES:] if each is not final]
        older = [each for each in letters[:-_MOST_NOTICES] if each is not final]
        findings = [self._finding(letter, last=False, over=bool(final)) for letter in told]
        if older:
            title = f"{self._name}: {count(len(older), 'more matching message')}"
            detail = "\n".join(mention(letter, self._now) for letter in older[-50:])
            findings.insert(0, Finding(title=title, detail=detail))
        return findings + ([self._finding(final, last=True, over=True)] if final else [])

    def _finding(self, letter: Letter, *, last: bool, over: bool) -> Finding:
        head, body = letter.head, letter.body
        subject = head.subject or "(no subject)"
        words = body.text or "(It has no text of its own.)"
        proposal = "" if over else _GOES_ON
        if body.unreadable:
            words = "(Its text could not be read.)"
            proposal = "Open it in your mail program."
        if report := body.report:
            bounced = letter.role == "bounce"
            recipients = ", ".join(report.failed if bounced else report.delayed)
            title = f"your message to {recipients} {'bounced' if bounced else 'is delayed'}"
            words = report.reason
            proposal = "Check the address, and send it again." if bounced else proposal
        elif letter.role == "answer":
            title = f"{head.who} wrote: {subject}"
            if last and not body.unreadable:
                by_hand = "reply" not in head.address.partition("@")[0]
                proposal = f"Read it, and answer {head.who} if needed." if by_hand else "Read it."
        else:
            sort = "read receipt" if letter.role == "receipt" else "automatic reply"
            title = f"{sort} from {head.who}: {subject}"
        sections = (
            Section("Attachments", "\n".join(body.attachments)),
            Section("Links", "\n".join(url for url in body.links if url not in words), folded=True),
        )
        return Finding(
            title=f"{self._name}: {title}",
            severity="error" if letter.role == "bounce" else "info",
            detail=f"From {head.sender}, {moment(letter.arrived, self._now)}\n{excerpt(words)}",
            sections=tuple(section for section in sections if section.text),
            proposal=proposal,
            link=self._link(letter),
            data={
                "role": letter.role,
                "from": head.address,
                "subject": head.subject,
                "message_id": head.id,
                "attachments": list(body.attachments),
            },
        )

    def _link(self, letter: Letter) -> str:
        """To the message in Gmail; else into the sender's own site; else its mid: address."""
        head, account = letter.head, self._account
        if account.host == GMAIL and head.id:
            search = quote(f"rfc822msgid:{head.id}", safe="")
            return f"https://mail.google.com/mail/?authuser={quote(account.user)}#search/{search}"
        domain = head.address.rpartition("@")[2]
        parent = domain.partition(".")[2]
        # Mail from email.apple.com links to apple.com; co.uk is nobody's own.
        site = parent if "." in parent and len(parent.partition(".")[0]) > 3 else domain
        for url in letter.body.links:
            if site and "\\" not in url and f".{host_of(url).lower()}".endswith(f".{site}"):
                return url
        return f"mid:{quote(head.id, safe='@')}" if head.id else ""
