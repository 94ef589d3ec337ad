import pytest

from tests.support.github import SITE, TOKEN, FakeGitHub

NEXT = "9" * 40


@pytest.fixture
def github(web):
    return FakeGitHub(web)


def line(github, options=""):
    return f"github {SITE}/pull/12 --api-url {github.web.url} --token {TOKEN} {options}"


async def test_an_approval_is_one_notice_and_ends_the_loop(rig, github):
    loop = await rig.start(line(github))
    await rig.turns(loop, 3)
    assert rig.take() == []
    assert (loop.state.summary, loop.state.health) == ("waiting for ana", "waiting")

    review = github.review("ana", "APPROVED", "Ship it.")
    github.comment_on_code(review, "basket.py", 14, "Nice.")
    await rig.turns(loop)
    answer, ended = rig.take()
    assert (answer.title, answer.detail) == (
        "shop#12: ana approved",
        "Ship it.\nbasket.py:14: Nice.",
    )
    assert (answer.proposal, answer.link) == ("Merge it.", review["html_url"])
    assert (ended.data["reason"], ended.notice) == ("done", False)
