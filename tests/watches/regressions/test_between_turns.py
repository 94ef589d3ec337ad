"""What could slip between two turns, and loops that can't speak."""

import pytest
from msgspec.structs import replace

from ronde.watches.tests.results import pack, unpack
from ronde.watches.tests.shell import Shell, TimedOut
from tests.support.repo import CALC, PYTHON_PROJECT, Repo, case

UNITTEST = ("--run", "python -m unittest")
WRONG_SUM = {"calc.py": CALC.replace("+", "-")}
MOVE = {"test_calc.py": None, "test_sums.py": PYTHON_PROJECT["test_calc.py"]}
RENAME = {"test_calc.py": PYTHON_PROJECT["test_calc.py"].replace("test_add", "test_sum")}
MANY = "import unittest, fast\n@unittest.skipUnless(fast.ON, 'off')\nclass T(unittest.TestCase):\n"
MANY += "".join(f"    def test_{number}(self): pass\n" for number in range(8))


@pytest.mark.parametrize("order", ["broken first", "broken last", "together"])
@pytest.mark.parametrize(
    ("change", "name"), [(MOVE, "test_sums.T.test_add"), (RENAME, "test_calc.T.test_sum")]
)
async def test_a_test_that_was_moved_or_renamed_gets_its_culprit(
    repo, watch, news, change, name, order
):
    commits, culprit = {
        "broken first": ([WRONG_SUM, change], 0),
        "broken last": ([change, WRONG_SUM], 1),
        "together": ([change | WRONG_SUM], 0),
    }[order]
    loop = await watch(*UNITTEST)
    hashes = [repo.commit("Change", files) for files in commits]
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["revert"]) == (hashes[culprit], "passes")
    assert event.data["tests"] == [name]


@pytest.mark.parametrize(
    "versions",
    [
        [["b"], ["b", "wish"]],  # the old one had left before
        [["a2", "b", "wish"]],  # it passes under another title
    ],
)
async def test_a_wish_is_not_taken_for_a_renamed_test(repo, watch, news, versions):
    def file(titles):
        tests = (f"    def test_{one}(self): assert {one != 'wish'}\n" for one in titles)
        return {"test_a.py": f"import unittest\nclass T(unittest.TestCase):\n{''.join(tests)}"}

    repo.commit("Add tests", file(["a", "b"]))
    loop = await watch(*UNITTEST)
    for titles in versions:
        repo.commit("Change the tests", file(titles))
    assert await news(loop) == []
    assert loop.state.summary.endswith("1 already failing")


@pytest.mark.parametrize("fault", ["RATE = 3", "RATE = ("])
async def test_a_test_that_was_added_and_then_broken_gets_its_culprit(repo, watch, news, fault):
    loop = await watch(*UNITTEST)
    test = case("tax", "rate", "assert tax.RATE == 2")
    repo.commit("Add tax", {"tax.py": "RATE = 2", "test_tax.py": test})
    culprit = repo.commit("Raise it", {"tax.py": fault})
    repo.fill()
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["tests"]) == (culprit, ["test_tax.T.test_rate"])


async def test_a_test_that_never_passed_blames_no_one_among_several_commits(repo, watch, news):
    loop = await watch(*UNITTEST)
    repo.fill()
    repo.commit("Add a wish", {"test_wish.py": case("calc", "wish", "assert False")})
    repo.fill()
    assert await news(loop) == []
    assert loop.state.summary.endswith("1 already failing")


async def test_a_test_that_hangs_gets_its_culprit(repo, watch, news, monkeypatch):
    """Exit code 124 stands for the timeout, so that no time has to pass."""
    run = Shell.run

    async def stopping(self, command, what, **options):
        code, output = await run(self, command, what, **options)
        if code == 124:
            raise TimedOut(what, self.timeout, output)
        return code, output

    monkeypatch.setattr(Shell, "run", stopping)
    loop = await watch(*UNITTEST)
    repo.fill()
    culprit = repo.commit("Tidy add", {"calc.py": "import os\ndef add(a, b): os._exit(124)"})
    repo.fill()
    (event,) = await news(loop)
    assert event.title == f"shop: test_calc.T.test_add hangs since {culprit[:7]}"
    repo.commit("Mend add", {"calc.py": CALC})
    assert [event.title for event in await news(loop)] == [
        "shop: test_calc.T.test_add no longer hangs"
    ]


@pytest.mark.parametrize(
    ("change", "fate"),
    [({"fast.py": "ON = False"}, "are skipped"), ({"test_fast.py": None}, "no longer run")],
)
async def test_a_collapse_is_told_once_with_its_commit(repo, watch, news, change, fate):
    repo.commit("Go fast", {"fast.py": "ON = True", "test_fast.py": MANY})
    loop = await watch(*UNITTEST)
    repo.fill()
    culprit = repo.commit("Slow down", change)
    repo.fill()
    (event,) = await news(loop)
    assert event.title == f"shop: 8 of 10 tests {fate} since {culprit[:7]}"
    repo.fill()
    assert await news(loop) == []


async def test_when_every_test_is_skipped_the_loop_is_blind_and_names_the_commit(
    tmp_path, watch, news
):
    repo = Repo(tmp_path / "shop", {"fast.py": "ON = True", "test_fast.py": MANY})
    loop = await watch(*UNITTEST)
    culprit = repo.commit("Slow down", {"fast.py": "ON = False"})
    (event,) = await news(loop)
    assert (event.type, event.title.endswith(f"since {culprit[:7]}")) == ("blind", True)


async def test_nothing_passing_is_blind_with_the_command_from_ci(rig, tmp_path, watch):
    workflow = "jobs:\n  test:\n    steps:\n      - run: SHOP=1 python -m unittest\n"
    test = case("os", "a", "os.environ['SHOP']")
    Repo(tmp_path / "shop", {"test_a.py": test, ".github/workflows/ci.yml": workflow})
    await watch(*UNITTEST)
    (event,) = rig.take()
    assert (event.type, "no test passes" in event.title) == ("blind", True)
    assert "--run 'SHOP=1 python -m unittest'" in event.proposal


async def test_a_failure_of_the_environment_ends_without_a_commit(repo, watch, news, tmp_path):
    service = tmp_path / "service"
    service.touch()
    repo.commit("Add", {"test_up.py": case("calc", "up", f"assert os.path.exists('{service}')")})
    loop = await watch(*UNITTEST)
    service.unlink()
    repo.fill()
    assert [event.data["cause"] for event in await news(loop)] == ["environment"]
    assert await news(loop) == []
    service.touch()
    assert [event.type for event in await news(loop)] == ["recovered"]


async def test_an_import_error_is_no_network_failure(repo, watch, news):
    loop = await watch("--run", "python -c 'import calc' && python -m unittest")
    culprit = repo.commit("Rename calc", {"calc.py": None, "sums.py": CALC})
    (event,) = await news(loop)
    assert (event.type, event.data["commit"]) == ("failing", culprit)


async def test_a_memory_of_the_first_release_gives_only_real_news(repo, watch, news):
    """It may hold tests that today's environment fails or lacks, and lack those that it adds."""
    repo.commit("Add", {f"test_{name}.py": case("calc", name, "assert False") for name in "xy"})
    loop = await watch(*UNITTEST)
    passing = unpack(loop.memory.passing) | {"test_x.T.test_x", *(f"gone.{n}" for n in range(9))}
    old = {"current": False, "failing": b"", "size": 0, "seconds": 0.0, "passing": pack(passing)}
    loop.memory = replace(loop.memory, **old)
    culprit = repo.commit("Tidy add", WRONG_SUM)
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["tests"]) == (culprit, ["test_calc.T.test_add"])
    assert loop.state.summary.endswith("2 already failing")
