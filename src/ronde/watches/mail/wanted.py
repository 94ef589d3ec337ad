"""Whether a message is the one awaited."""

import re
from typing import Literal

from msgspec import Struct

from ronde.model.spec import Spec
from ronde.watches.mail.body import Body, Report
from ronde.watches.mail.headers import Head

Role = Literal["answer", "bounce", "automatic", "receipt", "delay"]


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _is_from(sender: str, address: str, name: str = "") -> bool:
    local, _, domain = address.rpartition("@")
    if "@" in sender[1:]:
        return address == sender
    if re.fullmatch(r"@.+|[^\s.]+(\.[^\s.]+)+", sender):
        return f".{domain}".endswith(f".{sender.lstrip('@')}")
    words = rf"(?<!\w){re.escape(sender)}(?!\w)"
    return any(re.search(words, text) for text in (_folded(name), local, domain))


class Wanted(Struct, frozen=True):
    """Any of the senders, and each of the others that is given."""

    senders: tuple[str, ...] = ()
    subject: str = ""
    parent: str = ""
    own_address: str = ""

    @classmethod
    def of(cls, spec: Spec, own_address: str = "") -> "Wanted":
        senders = (re.sub(r"^.*<|>$|^\*\.?", "", _folded(each)) for each in spec.many("from"))
        parent = spec.text("reply-to-id").strip().strip("<>")
        return cls(tuple(senders), _folded(spec.text("subject")), parent, own_address)

    def may_concern(self, head: Head) -> bool:
        """From the headers alone. Whose mail a delivery report is about is in its body."""
        if head.sort == "report":
            return True
        to_others = any(address != head.address for address in head.to)
        own = head.address == self.own_address and head.address not in self.senders
        if own and (head.parents or to_others):
            return False
        return (
            self._among_senders(head.address, head.name)
            and self.subject in _folded(head.subject)
            and (not self.parent or self.parent in head.parents)
        )

    def role(self, head: Head, body: Body) -> Role | None:
        """For a message that may concern it."""
        if head.sort != "report":
            return "answer" if head.sort == "message" else head.sort
        if report := body.report:
            if self._reports_on_ours(head, report, report.failed):
                return "bounce"
            if self._reports_on_ours(head, report, report.delayed):
                return "delay"
        return None

    def search_keys(self) -> list[str]:
        """An IMAP search that finds at least the matches; it only compares substrings."""
        keys = ["OR"] * (len(self.senders) - 1)
        for sender in self.senders:
            keys += ["FROM", sender.lstrip("@")]
        if self.subject:
            keys += ["SUBJECT", self.subject]
        if self.parent:
            keys += ["OR", "HEADER", "In-Reply-To", self.parent]
            keys += ["HEADER", "References", self.parent]
        return keys

    def _among_senders(self, address: str, name: str = "") -> bool:
        return not self.senders or any(_is_from(each, address, name) for each in self.senders)

    def _reports_on_ours(self, head: Head, report: Report, recipients: tuple[str, ...]) -> bool:
        """A report may leave the original out: what it does tell must agree, and be something."""
        original = report.original
        if not any(map(self._among_senders, recipients)):
            return False
        thread = head.parents | original.parents | ({original.id} if original.id else set())
        agreements = [True] if self.senders else []
        if self.parent and thread:
            agreements.append(self.parent in thread)
        if self.subject and (original.subject or self.subject in _folded(head.subject)):
            agreements.append(self.subject in _folded(original.subject or head.subject))
        return all(agreements) and bool(agreements or not (self.parent or self.subject))
