"""Real installs, from local wheels. The tests run under unittest, which starts faster."""

import json
import os
import subprocess
import sys
import venv

import pytest

from tests.support.packages import package, wheel
from tests.support.repo import CALC, Repo, case
from tests.support.system import free_port, need

UNITTEST = ("--run", "python -m unittest")
KILO = {"test_units.py": case("units", "kilo", "assert units.KILO == 1000")}


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    folder = tmp_path / "wheels"
    wheel(folder, "units", "1.0", "KILO = 1000")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setenv("UV_FIND_LINKS", str(folder))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    return folder


@pytest.mark.parametrize("has_uv", [True, False])
async def test_a_lock_file_decides_the_versions(tmp_path, wheels, watch, news, has_uv):
    def lock(*options):
        subprocess.run(
            [need("uv"), "lock", "-q", "--no-index", *options], cwd=repo.path, check=True
        )

    settings = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["units"]\n'
    repo = Repo(
        tmp_path / "shop", KILO | {"pyproject.toml": f"{settings}[tool.uv]\npackage = false"}
    )
    lock()
    repo.commit("Lock", {})
    wheel(wheels, "units", "2.0", "KILO = 1024")
    hidden = {} if has_uv else {"PATH": os.pathsep.join([os.path.dirname(need("git")), os.defpath])}
    if not has_uv:
        venv.create(repo.path / ".venv", symlinks=True)
        (packages,) = repo.path.glob(".venv/lib/*/site-packages")
        (packages / "pip.pth").write_text(os.path.dirname(os.path.dirname(pytest.__file__)))
        (repo.path / ".git/info/exclude").write_text(".venv")
    loop = await watch(*UNITTEST, **hidden)
    assert loop.state.summary.startswith("1 passing")
    lock("--upgrade")
    bump = repo.commit("Bump units", {})
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["revert"]) == (bump, "passes")
    assert ("uv run python -m unittest" in event.copy) == has_uv


async def test_a_search_installs_only_the_tip(tmp_path, wheels, watch, news):
    files = {"calc.py": CALC, "test_calc.py": case("calc", "add", "assert calc.add(2, 3) == 5")}
    repo = Repo(tmp_path / "shop", package("shop") | files)
    log = tmp_path / "builds"
    loop = await watch(*UNITTEST, BUILD_LOG=str(log))
    first = log.read_text()
    repo.commit("Release", package("shop", "1.1"))
    culprit = repo.commit("Tidy add", {"calc.py": CALC.replace("+", "-")})
    repo.commit("Release", package("shop", "1.2"))
    repo.commit("Release", package("shop", "1.3"))
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["revert"]) == (culprit, "passes")
    assert log.read_text() == 2 * first


@pytest.mark.parametrize("has_spare", [True, False])
async def test_a_bump_is_blamed_and_not_the_commit_that_began_to_use_it(
    tmp_path, wheels, watch, news, has_spare
):
    wheel(wheels, "units", "2.0", "KILO = 1024")
    files = {
        "requirements.txt": "units==1.0",
        "calc.py": "KILO = 1000",
        "test_calc.py": case("calc", "kilo", "assert calc.KILO == 1000"),
    }
    repo = Repo(tmp_path / "shop", files)
    loop = await watch(*UNITTEST)
    if not has_spare:
        (loop.context.workdir / "installed").unlink()
    repo.commit("Use the library", {"calc.py": "from units import KILO"})
    bump = repo.commit("Bump units", {"requirements.txt": "units==2.0"})
    repo.fill()
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["revert"]) == (bump, "passes")


async def test_a_commit_that_fails_only_with_later_packages_is_not_blamed(
    tmp_path, wheels, watch, news
):
    wheel(wheels, "units", "2.0", "THOUSAND = 1000")
    files = {
        "calc.py": "KILO = 1000",
        "test_calc.py": case("calc", "k", "assert calc.KILO == 1000"),
    }
    repo = Repo(tmp_path / "shop", files)
    loop = await watch(*UNITTEST)
    repo.commit("Add a library", {"requirements.txt": "units==1.0"})
    for number in range(6):
        repo.commit("Use it", {"calc.py": f"import units\nKILO = getattr(units, 'KILO', {number})"})
    repo.commit("Bump it", {"requirements.txt": "units==2.0", "calc.py": "KILO = 1000"})
    culprit = repo.commit("Count in bits", {"calc.py": "KILO = 1024"})
    assert [event.data["commit"] for event in await news(loop)] == [culprit]


async def test_a_break_that_shows_only_after_a_bump_gets_its_commit(tmp_path, wheels, watch, news):
    wheel(wheels, "units", "2.0", "KILO = 1024")
    check = "import units; units.KILO == 1024 or self.skipTest('old'); assert calc.add(2, 3) == 5"
    files = {
        "requirements.txt": "units==1.0",
        "calc.py": CALC,
        "test_a.py": case("calc", "a", check),
    }
    repo = Repo(tmp_path / "shop", files | {"test_b.py": case("calc", "b", "pass")})
    loop = await watch(*UNITTEST)
    culprit = repo.commit("Tidy add", {"calc.py": CALC.replace("+", "-")})
    repo.commit("Bump units", {"requirements.txt": "units==2.0"})
    assert [event.data["commit"] for event in await news(loop)] == [culprit]


async def test_node_packages_are_installed_once_in_a_search(tmp_path, watch, news):
    def manifest(version):
        return {"package.json": json.dumps({"devDependencies": {"units": version}})}

    need("node")
    npm = tmp_path / "bin/npm"
    npm.parent.mkdir()
    npm.write_text(f"#!/bin/sh\necho >> {tmp_path}/installs\nmkdir -p node_modules/units\n")
    npm.chmod(0o755)
    test = 'require("node:test")("one", () => require("assert").equal(require("./one"), 1));'
    files = {"one.js": "module.exports = 1;", "one.test.js": test}
    repo = Repo(tmp_path / "shop", manifest("1") | files)
    loop = await watch(PATH=f"{npm.parent}{os.pathsep}{os.environ['PATH']}")
    repo.commit("Bump", manifest("2"))
    culprit = repo.commit("Count again", {"one.js": "module.exports = 2;"})
    repo.commit("Bump", manifest("3"))
    assert [event.data["commit"] for event in await news(loop)] == [culprit]
    assert (tmp_path / "installs").read_text() == "\n\n"


async def test_a_build_is_kept_until_its_inputs_change(tmp_path, wheels, watch, news):
    check = "import importlib.metadata as m; assert (built.SIZE, m.version('shop')) == (3, '{}')"
    files = {"schema.txt": "3", "test_shop.py": case("built", "size", check.format("1.0"))}
    repo = Repo(tmp_path / "shop", package("shop") | files)
    log = tmp_path / "builds"
    loop = await watch(*UNITTEST, BUILD_LOG=str(log))
    first = log.read_text()
    repo.commit("Explain", {"README.md": "A shop."})
    assert (await news(loop), log.read_text()) == ([], first)
    release = {"test_shop.py": case("built", "size", check.format("1.1"))}
    repo.commit("Release", package("shop", "1.1") | release)
    assert await news(loop) == []
    assert loop.state.summary.startswith("1 passing")
    assert log.read_text() == 2 * first


async def test_a_name_of_the_repository_never_comes_from_an_index(tmp_path, wheels, watch):
    wheel(wheels, "units", "9.0", "KILO = 'from a stranger'")
    sibling = package("units", folder="units/") | {"units/units.py": "KILO = 1000"}
    app = package("app", needs=["units"], folder="app/")
    Repo(tmp_path / "shop", sibling | app | {"app/test_units.py": KILO["test_units.py"]})
    loop = await watch(*UNITTEST, target="shop/app")
    assert loop.state.summary.startswith("1 passing")
    assert not list(loop.context.workdir.rglob("units-9.0*"))


async def test_offline_it_uses_the_checkouts_packages_and_blames_no_release(tmp_path, watch, news):
    check = "import importlib.metadata as m; assert m.version('shop') == '{}'"
    files = {".gitignore": ".venv", "test_a.py": case("os", "version", check.format("1.0"))}
    repo = Repo(tmp_path / "shop", package("shop", build_needs=["builder"]) | files)
    venv.create(repo.path / ".venv", symlinks=True)
    (packages,) = repo.path.glob(".venv/lib/*/site-packages")
    (packages / "pip.pth").write_text(os.path.dirname(os.path.dirname(pytest.__file__)))
    (packages / "shop-1.0.dist-info").mkdir()
    (packages / "shop-1.0.dist-info/METADATA").write_text("Name: shop\nVersion: 1.0\n")
    closed = f"http://127.0.0.1:{free_port()}/"
    loop = await watch(*UNITTEST, PIP_NO_INDEX="0", PIP_INDEX_URL=closed, PIP_RETRIES="1")
    assert loop.state.summary.startswith("1 passing")
    release = {"test_a.py": case("os", "version", check.format("1.1"))}
    repo.commit("Release", package("shop", "1.1", build_needs=["builder"]) | release)
    (event,) = await news(loop)
    assert (event.type, "could not be downloaded" in event.title) == ("blind", True)


@pytest.mark.parametrize(("status", "told"), [(503, "blind"), (429, "blind"), (404, "failing")])
async def test_an_index_that_is_down_blames_no_commit(
    tmp_path, wheels, web, watch, news, status, told
):
    repo = Repo(tmp_path / "shop", KILO | {"requirements.txt": "units==1.0"})
    web.reply = status
    loop = await watch(*UNITTEST, PIP_NO_INDEX="0", PIP_INDEX_URL=web.url)
    repo.commit("Bump units", {"requirements.txt": "units==1.1"})
    assert [event.type for event in await news(loop)] == [told]


async def test_a_set_up_runs_after_the_install(tmp_path, wheels, watch):
    Repo(tmp_path / "shop", KILO | {"requirements.txt": "units"})
    loop = await watch(*UNITTEST, "--setup", "python -c 'import units'")
    assert loop.state.summary.startswith("1 passing")


async def test_pip_in_a_uv_project_installs_nothing_for_the_user(tmp_path, wheels, watch):
    settings = '[project]\nname = "shop"\nversion = "1"\n[tool.uv]\npackage = false'
    repo = Repo(tmp_path / "shop", KILO | {"pyproject.toml": settings})
    venv.create(repo.path / ".venv", symlinks=True)
    (repo.path / ".venv/bin/pip").write_text(f"#!/bin/sh\ntouch {repo.path}/changed\n")
    (repo.path / ".venv/bin/pip").chmod(0o755)
    before = repo.snapshot()
    need("uv")
    loop = await watch(*UNITTEST, "--setup", "pip install units")
    assert loop.state.summary.startswith("1 passing")
    assert repo.snapshot() == before


async def test_tox_gives_each_test_past_a_linter_that_fails(tmp_path, watch):
    need("tox")
    settings = (
        "[testenv]\nskip_install = true\ncommands =\n"
        "    python -c 'raise SystemExit(1)'\n    python -m unittest\n"
    )
    tests = {
        "test_a.py": case("calc", "size", "assert os.environ['SIZE'] == '3'"),
        "test_b.py": case("calc", "old", "assert False"),
    }
    Repo(tmp_path / "shop", {"tox.ini": settings, "calc.py": CALC} | tests)
    run = f"{sys.executable} -m tox -e py --no-list-dependencies"  # in CI it would, with pip
    loop = await watch("--run", run, "--env", "SIZE=3", VIRTUALENV_NO_SEED="1")
    assert loop.state.summary.startswith("1 passing")
    assert "test_b.T.test_old" in loop.memory.detail


async def test_a_workspace_gives_each_test_of_each_member(tmp_path, watch, news):
    need("npm")
    test = 'require("node:test")("one", () => require("assert").equal(require("core"), 1));'
    scripts = {"test": "node --test"}
    files = {
        "package.json": json.dumps({"workspaces": ["parts/*"]}),
        "parts/core/package.json": json.dumps({"name": "core", "version": "1.0.0"}),
        "parts/core/index.js": "module.exports = 1;",
        "parts/app/package.json": json.dumps({"dependencies": {"core": "1"}, "scripts": scripts}),
        "parts/app/app.test.js": test,
    }
    repo = Repo(tmp_path / "shop", files)
    offline = {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    loop = await watch(npm_config_cache=str(tmp_path / "cache"), **offline)
    culprit = repo.commit("Count again", {"parts/core/index.js": "module.exports = 2;"})
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["tests"]) == (culprit, ["parts/app/app.test.js::one"])


async def test_a_package_of_the_same_size_and_date_is_not_run_from_old_bytecode(
    tmp_path, wheels, watch, news
):
    def lock(*options):
        subprocess.run(
            [need("uv"), "lock", "-q", "--no-index", *options], cwd=repo.path, check=True
        )

    settings = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["units"]\n'
    repo = Repo(
        tmp_path / "shop", KILO | {"pyproject.toml": f"{settings}[tool.uv]\npackage = false"}
    )
    lock()
    repo.commit("Lock", {})
    same_date = 'touch -d 2020-01-01 "$VIRTUAL_ENV"/lib/*/site-packages/units.py'
    loop = await watch(*UNITTEST, "--setup", same_date)
    wheel(wheels, "units", "2.0", "KILO = 1024")
    lock("--upgrade")
    bump = repo.commit("Bump units", {})
    assert [event.data["commit"] for event in await news(loop)] == [bump]
