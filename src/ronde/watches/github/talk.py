"""What other people say on a pull request, and how it is told. Pure."""

import re
from collections.abc import Sequence, Set

from msgspec import Struct

from ronde.model.events import Finding, Severity
from ronde.text.clean import count
from ronde.watches.github.shapes import Comment, Post, Review
from ronde.watches.replies import excerpt, unquoted

APPROVED, CHANGES = "APPROVED", "CHANGES_REQUESTED"
_VERDICTS = {APPROVED: "approved", CHANGES: "changes requested"}
_MOST_NOTICES = 5  # more comments than this, in one look, share a notice


class Talk(Struct, frozen=True):
    """Each list is oldest first."""

    reviews: tuple[Review, ...] = ()
    inline: tuple[Comment, ...] = ()
    comments: tuple[Comment, ...] = ()

    def verdicts(self) -> list[Review]:
        """Each reviewer's standing verdict. A later comment doesn't undo one; a dismissal does."""
        latest = {r.author: r for r in self.reviews if r.state in (*_VERDICTS, "DISMISSED")}
        return [review for review in latest.values() if review.state in _VERDICTS]

    def only(self, reviews: Sequence[Review]) -> "Talk":
        ids = {review.id for review in reviews}
        return Talk(
            tuple(reviews), tuple(c for c in self.inline if c.pull_request_review_id in ids)
        )

    def without(self, reviews: Set[int], inline: Set[int], comments: Set[int]) -> "Talk":
        return Talk(
            tuple(review for review in self.reviews if review.id not in reviews),
            tuple(comment for comment in self.inline if comment.id not in inline),
            tuple(comment for comment in self.comments if comment.id not in comments),
        )

    @property
    def text(self) -> str:
        """For `until-match`: the verdicts, and people's own words."""
        verdicts = [_VERDICTS[r.state] for r in self.reviews if r.state in _VERDICTS]
        posts = (*self.reviews, *self.inline, *self.comments)
        return "\n".join([*verdicts, *(unquoted(_body(post)) for post in posts)])


def _body(post: Post) -> str:
    """As GitHub shows it: without HTML comments."""
    return re.sub(r"<!--.*?(?:-->|\Z)", "", post.body or "", flags=re.S).replace("\r\n", "\n")


def _placed(comment: Comment) -> str:
    place = f"{comment.path}:{comment.line}" if comment.line else comment.path
    return f"{place}: {excerpt(_body(comment))}" if place else excerpt(_body(comment))


class Teller:
    def __init__(self, name: str, link: str, after_approval: str) -> None:
        self._name = name
        self._link = link
        self._after_approval = after_approval

    def findings(self, fresh: Talk) -> list[Finding]:
        """A review and its comments on the code are one notice. Verdicts come last."""
        attached: dict[int | None, list[Comment]] = {review.id: [] for review in fresh.reviews}
        loose = list(fresh.comments)
        for comment in fresh.inline:
            attached.get(comment.pull_request_review_id, loose).append(comment)
        remarks = [self._comment(comment) for comment in loose]
        verdicts = []
        for review in fresh.reviews:
            if review.state in _VERDICTS:
                verdicts.append(self._review(review, attached[review.id]))
            elif review.body or attached[review.id] or review.state != "COMMENTED":
                remarks.append(self._review(review, attached[review.id]))
        return (remarks if len(remarks) <= _MOST_NOTICES else [self._digest(remarks)]) + verdicts

    @staticmethod
    def deed(review: Review) -> str:
        deeds = {APPROVED: "approved", CHANGES: "requested changes", "COMMENTED": "commented"}
        return f"{review.author} {deeds.get(review.state, f'left a review ({review.state})')}"

    def _review(self, review: Review, comments: Sequence[Comment]) -> Finding:
        proposals = {
            APPROVED: self._after_approval,
            CHANGES: f"Make the changes, push, and ask {review.author} to review again.",
        }
        severity: Severity = "warning" if review.state == CHANGES else "info"
        verdict = {"verdict": review.state.lower()} if review.state in _VERDICTS else {}
        return Finding(
            title=f"{self._name}: {self.deed(review)}",
            severity=severity,
            detail="\n".join(filter(None, [excerpt(_body(review)), *map(_placed, comments)])),
            proposal=proposals.get(review.state, f"Answer {review.author}."),
            link=review.html_url or self._link,
            data={"author": review.author} | verdict,
        )

    def _comment(self, comment: Comment) -> Finding:
        return Finding(
            title=f"{self._name}: {comment.author} commented",
            detail=_placed(comment),
            proposal=f"Answer {comment.author}.",
            link=comment.html_url or self._link,
            data={"author": comment.author},
        )

    def _digest(self, remarks: Sequence[Finding]) -> Finding:
        authors = ", ".join(dict.fromkeys(remark.data["author"] for remark in remarks))
        return Finding(
            title=f"{self._name}: {count(len(remarks), 'comment')} from {authors}",
            detail="\n\n".join(f"{each.data['author']}: {each.detail}" for each in remarks),
            proposal="Read and answer them.",
            link=remarks[0].link,
        )
