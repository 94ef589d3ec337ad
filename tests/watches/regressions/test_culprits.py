"""Real repositories, tested with unittest, which starts much faster than pytest."""

import asyncio

import pytest

from tests.support.repo import CALC, WORDS, case

UNITTEST = ("--run", "python -m unittest")
WRONG_SUM = {"calc.py": CALC.replace("+", "-")}
WRONG_CASE = {"words.py": WORDS.replace("upper", "lower")}
ADD, SHOUT = "test_calc.T.test_add", "test_words.T.test_shout"


def blamed(events):
    assert {event.type for event in events} == {"failing"}
    return {event.data["commit"]: event.data["tests"] for event in events}


async def test_two_culprits_give_two_notices_and_end_apart(repo, watch, news):
    loop = await watch(*UNITTEST)
    repo.fill(2)
    first = repo.commit("Tidy add", WRONG_SUM)
    repo.fill()
    second = repo.commit("Tidy shout", WRONG_CASE)
    assert blamed(await news(loop)) == {first: [ADD], second: [SHOUT]}

    repo.commit("Mend shout", {"words.py": WORDS})
    (event,) = await news(loop)
    assert (event.type, event.data["commit"]) == ("recovered", second)
    assert loop.state.summary.startswith("1 failing · 1 passing at")


async def test_a_partial_fix_is_silent(repo, watch, news):
    loop = await watch(*UNITTEST)
    culprit = repo.commit("Tidy all", WRONG_SUM | WRONG_CASE)
    assert blamed(await news(loop)) == {culprit: [ADD, SHOUT]}
    repo.commit("Mend add", {"calc.py": CALC})
    assert await news(loop) == []
    repo.commit("Drop the test", {"test_words.py": None})
    (event,) = await news(loop)
    assert event.type == "recovered"
    assert "1 failing test removed or skipped, not fixed" in event.detail


async def test_a_merge_is_blamed_and_lists_what_it_merged(repo, watch, news):
    loop = await watch(*UNITTEST)
    repo.git("switch", "-c", "topic")
    repo.commit("Tidy add", WRONG_SUM)
    repo.git("switch", "main")
    repo.fill()
    repo.git("merge", "--no-ff", "topic", "-m", "Merge topic")
    merge = repo.git("rev-parse", "HEAD")
    repo.fill()
    (event,) = await news(loop)
    assert event.data["commit"] == merge
    assert "Tidy add" in event.full_detail()
    assert event.proposal.startswith(f"git revert -m 1 {merge[:7]}")
    assert event.data["revert"] == "passes"


@pytest.mark.parametrize(
    "outcomes", ["PFPPP", "PFPFP", "PFFFFP", "PFFPF", "PFFPPP", "PFFPPFFF", "PFFPPFFPP", "PFFPPFPF"]
)
async def test_a_flaky_test_blames_no_one(repo, watch, news, tmp_path, outcomes):
    tally = tmp_path / "tally"
    check = f"f = open('{tally}', 'a'); f.write('.'); assert '{outcomes}PPPP'[f.tell() - 1] == 'P'"
    repo.commit("Add a test", {"test_luck.py": case("calc", "luck", check)})
    loop = await watch(*UNITTEST)
    tip = repo.fill()
    assert await news(loop) == []
    assert loop.state.summary == f"2 passing at {tip[:7]} · 1 flaky"


async def test_commits_that_change_only_prose_are_tried_last(repo, watch, news, tmp_path):
    tally = tmp_path / "tally"
    loop = await watch("--run", f"echo >> {tally}; python -m unittest")
    for number in range(16):
        repo.commit("Explain", {"README.md": str(number)})
        if number == 4:
            culprit = repo.commit("Tidy add", WRONG_SUM)
    tally.unlink()
    assert blamed(await news(loop)) == {culprit: [ADD]}
    tip, rerun, bisection, confirmation, revert = 1, 1, 2, 2, 1
    assert len(tally.read_text()) == tip + rerun + bisection + confirmation + revert


async def test_a_commit_that_changes_only_prose_can_be_the_culprit(repo, watch, news):
    check = "assert 'Usage' in open('README.md').read()"
    repo.commit("Test the guide", {"README.md": "Usage", "test_a.py": case("calc", "a", check)})
    loop = await watch(*UNITTEST)
    repo.commit("Comment", {"calc.py": CALC + "# 1"})
    culprit = repo.commit("Shorten", {"README.md": ""})
    repo.commit("Comment", {"calc.py": CALC + "# 2"})
    assert list(blamed(await news(loop))) == [culprit]


async def test_a_failure_that_needs_the_other_tests_is_not_flaky(repo, watch, news):
    loop = await watch(*UNITTEST)
    culprit = repo.commit("Add a test", {"test_a.py": case("calc", "a", "calc.add = max")})
    repo.fill()
    (event,) = await news(loop)
    assert blamed([event]) == {culprit: [ADD]}
    assert "only when the whole suite runs" in event.detail


async def test_a_test_that_never_passed_is_only_counted(repo, watch, news):
    repo.commit("Tidy add", WRONG_SUM)
    loop = await watch(*UNITTEST)
    tip = repo.commit("Add a wish", {"test_wish.py": case("calc", "wish", "assert False")})
    assert await news(loop) == []
    assert loop.state.summary == f"1 passing at {tip[:7]} · 2 already failing"
    assert loop.state.health == "ok"


async def test_a_changed_environment_blames_no_commit(repo, watch, news, tmp_path):
    service = tmp_path / "service"
    service.touch()
    check = f"assert os.path.exists('{service}')"
    repo.commit("Add a test", {"test_up.py": case("calc", "up", check)})
    loop = await watch(*UNITTEST)
    service.unlink()
    repo.fill()
    (event,) = await news(loop)
    assert (event.data["commit"], "the environment changed" in event.title) == (None, True)


async def test_unbuildable_commits_give_a_range(repo, watch, news):
    loop = await watch(*UNITTEST)
    repo.fill()
    suspects = [repo.commit("Start over", {"calc.py": "def add(:\n"}), repo.fill()]
    suspects.append(repo.commit("Finish", WRONG_SUM))
    repo.fill()
    (event,) = await news(loop)
    assert event.data["range"] == suspects
    assert "one of 3 commits" in event.title


async def test_a_failure_hidden_by_a_broken_import_gets_its_own_culprit(repo, watch, news):
    loop = await watch(*UNITTEST)
    wrong = repo.commit("Tidy add", WRONG_SUM)
    repo.fill()
    unloadable = repo.commit("Use a library", {"calc.py": "import nothing_such\n"})
    assert blamed(await news(loop)) == {unloadable: [ADD]}
    repo.commit("Drop the library", WRONG_SUM)
    recovered, failing = await news(loop)
    assert (recovered.type, failing.data["commit"]) == ("recovered", wrong)


async def test_a_force_push_is_searched_from_where_the_histories_part(repo, watch, news):
    repo.fill(2)
    loop = await watch(*UNITTEST)
    repo.git("reset", "--hard", "HEAD~1")
    culprit = repo.commit("Tidy add", WRONG_SUM)
    repo.fill(2)
    (event,) = await news(loop)
    assert (event.data["commit"], "force-pushed" in event.detail) == (culprit, True)


async def test_a_force_push_that_drops_a_fix_blames_no_new_commit(repo, watch, news):
    repo.commit("Tidy add", WRONG_SUM)
    repo.commit("Mend add", {"calc.py": CALC})
    loop = await watch(*UNITTEST)
    repo.git("reset", "--hard", "HEAD~1")
    repo.fill(2)
    (event,) = await news(loop)
    assert (event.data["cause"], event.data["tests"]) == ("history", [ADD])


async def test_a_revert_that_conflicts_says_so(repo, watch, news):
    loop = await watch(*UNITTEST)
    culprit = repo.commit("Tidy add", WRONG_SUM)
    repo.commit("Tidy it more", {"calc.py": CALC.replace("+", "*")})
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["revert"]) == (culprit, "conflicts")


async def test_a_revert_that_is_not_enough_says_so(repo, watch, news):
    loop = await watch(*UNITTEST)
    repo.commit("Tidy add", WRONG_SUM)
    repo.commit("Expect more", {"test_calc.py": case("calc", "add", "assert calc.add(2, 3) > 9")})
    (event,) = await news(loop)
    assert event.data["revert"] == "fails"


async def test_a_run_with_no_result_keeps_the_baseline(repo, watch, news, tmp_path):
    absent = tmp_path / "absent"
    loop = await watch("--run", f"test -e {absent} && exit 9; python -m unittest")
    absent.touch()
    culprit = repo.commit("Tidy add", WRONG_SUM)
    (event,) = await news(loop)
    assert (event.type, "no result" in event.title) == ("blind", True)
    absent.unlink()
    sighted, failing = await news(loop)
    assert (sighted.type, failing.data["commit"]) == ("sighted", culprit)


async def test_a_step_that_fails_after_the_tests_is_not_missed(repo, watch, news):
    loop = await watch("--run", "python -m unittest && ! grep -n TODO calc.py")
    culprit = repo.commit("Leave a note", {"calc.py": CALC + "# TODO\n"})
    assert blamed(await news(loop)) == {culprit: ["the test suite"]}


async def test_a_broken_import_does_not_count_a_test_that_is_skipped(repo, watch, news):
    two = case("calc", "add", "pass") + "    def test_old(self):\n        pass\n"
    repo.commit("Add a test", {"test_calc.py": two})
    loop = await watch(*UNITTEST)
    repo.commit("Skip it", {"test_calc.py": two + "        self.skipTest('old')\n"})
    assert await news(loop) == []
    repo.commit("Mistype", {"calc.py": "def add(:\n"})
    (event,) = await news(loop)
    assert (event.data["tests"], event.data["revert"]) == ([ADD], "passes")


def patch(before, after, path="calc.py"):
    return f"--- a/{path}\n+++ b/{path}\n@@ -1,7 +1,7 @@\n def add(a, b):\n-{before}\n+{after}\n"


async def test_a_patch_is_verified_only_if_the_tests_then_pass(repo, watch, news, tmp_path):
    loop = await watch(*UNITTEST)
    repo.commit("Tidy add", WRONG_SUM)
    (event,) = await news(loop)
    before = repo.snapshot()
    outside = "--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+x\n"
    skipping = (
        "--- a/test_calc.py\n+++ b/test_calc.py\n@@ -4,2 +4,3 @@\n class T(unittest.TestCase):\n"
        "+    @unittest.skip('later')\n     def test_add(self):\n"
    )
    for text, verified, words in (
        (patch("    return a - b", "    return a * b"), False, "1 test still does not pass"),
        (patch("    return nothing", "    return a + b"), False, "does not apply"),
        (outside, False, "does not apply"),
        (skipping, False, "1 test still does not pass"),
        (patch("    return a - b", "    return b + a"), True, "the test passes"),
    ):
        finding = await loop.watch.try_patch(event, text)
        assert (finding.type, finding.data["verified"]) == ("advice", verified)
        assert words in finding.title
    assert not list(tmp_path.rglob("outside"))

    tries = [patch("    return a - b", f"    return a {sign} b") for sign in "+*"]
    findings = await asyncio.gather(*(loop.watch.try_patch(event, text) for text in tries))
    assert [finding.data["verified"] for finding in findings] == [True, False]
    assert repo.snapshot() == before


async def test_a_patch_is_verified_for_a_test_whose_name_is_masked(repo, watch, news):
    login = (
        "import calc, pytest\n\n@pytest.mark.parametrize('form', ['password=hunter2hunter2'])\n"
        "def test_login(form):\n    assert calc.add(2, 3) == 5\n"
    )
    repo.commit("Test the login", {"test_login.py": login, "test_calc.py": None})
    loop = await watch("--run", "python -m pytest")
    repo.commit("Tidy add", WRONG_SUM)
    (event,) = await news(loop)
    assert "hunter2hunter2" not in repr(event)
    for sign, verified in (("*", False), ("+", True)):
        text = patch("    return a - b", f"    return a {sign} b")
        assert (await loop.watch.try_patch(event, text)).data["verified"] is verified
