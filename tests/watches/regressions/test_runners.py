"""Finding a project's runner and what it declares, and the runners for node."""

import json
import subprocess

import pytest

from ronde.watches.tests import ci
from ronde.watches.tests.installs import methods, tox
from ronde.watches.tests.installs.node import installer
from ronde.watches.tests.installs.project import Project
from ronde.watches.tests.runners import choose, steps
from ronde.watches.tests.runners.base import Invocation
from ronde.watches.tests.runners.tap import read_tap
from ronde.watches.tests.shell import download_failed
from tests.support.repo import Repo
from tests.support.system import need

ADD = "exports.add = (a, b) => a + b;\n"
SUITE = {"tests/test_a.py": ""}


@pytest.fixture
def project(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        folders = [(tmp_path / name).parent for name in files if name.endswith("pyproject.toml")]
        return Project(tmp_path, tmp_path, files, folders, "3.11")

    return write


def scripts(**texts):
    return {"package.json": json.dumps({"scripts": texts})}


async def test_mocha_gives_each_test_past_a_linter_and_an_old_failure(tmp_path, watch, news):
    need("mocha")
    test = (
        'const { equal } = require("assert");\nit("old", () => equal(1, 2));\n'
        'describe("calc", () => {\n  it("adds", () => {});\n'
        '  it("adds", () => equal(require("../calc").add(2, 3), 5));\n});'
    )
    files = {"calc.js": ADD, "test/calc.js": test, "lint.sh": "exit 1"}
    repo = Repo(tmp_path / "shop", files | scripts(test="sh lint.sh && mocha --bail -R dot"))
    loop = await watch(NODE_PATH="/usr/share/nodejs")  # where Debian's mocha has its packages
    assert loop.state.summary.startswith("2 passing")
    culprit = repo.commit("Tidy add", {"calc.js": ADD.replace("+", "-")})
    (event,) = await news(loop)
    assert event.data["commit"] == culprit
    assert event.data["tests"] == ["test/calc.js::calc > adds (2)"]


async def test_a_runner_behind_a_wrapper_gives_each_test(tmp_path, watch, news):
    need("mocha")
    need("npm")
    test = (
        'const { equal } = require("assert");\nit("old", () => equal(1, 2));\n'
        'it("adds", () => equal(require("../calc").add(2, 3), 5));\nit("is", () => {});'
    )
    wrapper = 'require("child_process").execSync("mocha -R dot --bail", { stdio: "inherit" });'
    files = {"calc.js": ADD, "test/calc.js": test, "scripts.js": wrapper}
    repo = Repo(tmp_path / "shop", files | scripts(test="node scripts.js"))
    loop = await watch(NODE_PATH="/usr/share/nodejs", npm_config_update_notifier="false")
    assert loop.state.summary.startswith("2 passing")
    culprit = repo.commit("Tidy add", {"calc.js": ADD.replace("+", "-")})
    (event,) = await news(loop)
    assert (event.data["commit"], event.data["tests"]) == (culprit, ["test/calc.js::adds"])


async def test_an_expected_failure_that_passes_is_not_counted(tmp_path, watch):
    test = "import pytest\n\ndef test_a(): pass\n\n@pytest.mark.xfail\ndef test_b(): pass\n"
    Repo(tmp_path / "shop", {"test_a.py": test})
    assert (await watch()).state.summary.startswith("1 passing")


def test_packages_that_ci_installs_beside_pytest_are_wanted(project):
    job = (
        'jobs:\n  test:\n    steps:\n    - run: pip install pytest "units>=2"\n    - run: pytest\n'
    )
    assert project({".github/workflows/ci.yml": job}).requirements.to_test == ["pytest", "units>=2"]


async def test_a_test_is_not_hidden_by_a_namesake_that_already_fails(tmp_path, watch, news):
    need("node")
    test = (
        'const test = require("node:test"), { equal } = require("assert");\n'
        'test("adds", () => equal(1, 2)); test("is", () => {});\n'
        'test("adds", () => equal(require("./calc").add(2, 3), 5));'
    )
    repo = Repo(tmp_path / "shop", {"calc.js": ADD, "calc.test.js": test})
    loop = await watch()
    repo.commit("Tidy add", {"calc.js": ADD.replace("+", "-")})
    assert [event.data["tests"] for event in await news(loop)] == [["calc.test.js::adds (2)"]]


async def test_a_plugin_that_no_longer_fits_gets_a_remedy_that_works(rig, tmp_path, watch):
    files = {
        "test_a.py": "def test_a(): pass",
        "old.py": "def pytest_configure(gone): pass",
        "pytest.ini": "[pytest]",
        "conftest.py": "pytest_plugins = ['old']",
    }
    Repo(tmp_path / "shop", files)
    await watch()
    assert "--run 'pytest -p no:old'" in rig.take()[-1].proposal
    assert (await watch("--run", "pytest -p no:old")).state.summary.startswith("1 passing")


def test_uv_in_ci_installs_a_project_that_has_no_lock_file(project):
    files = {"pyproject.toml": '[dependency-groups]\ndev = ["pytest"]'}
    assert project(files).tool == ""
    assert project(files | {".github/workflows/ci.yml": "  - run: uv run poe check"}).tool == "uv"


def test_tap_gives_a_result_for_each_test_and_none_for_those_after_a_crash():
    tape = (
        "TAP version 13\n# adds\nok 1 is 5\n# halves\nok 2 is 1\nnot ok 3 is 2\n  ---\n"
        "    expected: 2\n    stack: |-\n      at calc.js:3\n  ...\n# later\nok 4 x # SKIP\n"
    )
    results = read_tap(f"{tape}\n1..4\n# tests 4\n# pass 3\n")
    assert (results.passed, results.skipped, results.broken) == ({"adds"}, {"later"}, {})
    assert results.failed["halves"].message == "is 2\n  expected: 2"
    assert read_tap(f"{tape}Error: gone").verdict("rounds") == "blocked"
    nested = "TAP version 14\n# Subtest: a.js\n    ok 1 - x\nok 1 - a.js # time=3ms\n1..1\n"
    assert read_tap(nested).passed == {"a.js"}
    assert not read_tap("ok 1 printed by something else").ran


def test_ava_tells_tests_from_hooks_and_from_what_they_print(tmp_path):
    output = (
        "TAP version 13\nok 1 - a › later # SKIP\nok 9 - printed\nok 2 - a › adds\n"
        "not ok 3 - a › halves\n  ---\n    name: AssertionError\n    message: odd\n  ...\n"
        "not ok 4 - b › before hook\n  ---\n    name: AssertionError\n  ...\n\n1..4\n"
    )
    results = choose(None, "ava").read(Invocation(tmp_path, tmp_path), output)
    assert (results.passed, results.skipped) == ({"a › adds"}, {"a › later"})
    assert "message: odd" in results.failed["a › halves"].message
    assert [results.verdict(f"{file} › other") for file in "ab"] == ["absent", "blocked"]


@pytest.mark.parametrize(
    ("files", "name", "command"),
    [
        ({"manage.py": "import django", "a/test_a.py": ""}, "Django", "python manage.py test"),
        ({"runtests.py": "", "tests/test_a.py": ""}, "", "python runtests.py"),
        (
            SUITE | {"tox.ini": "commands = {envpython} -m unittest -v {posargs}"},
            "unittest",
            "python -m unittest",
        ),
        (
            SUITE | {"Makefile": "test:\n\tpython -m unittest discover -s tests"},
            "unittest",
            "python -m unittest discover -s tests",
        ),
        (SUITE | {"Makefile": "test:\n\tcd tests && python -m unittest"}, "pytest", "pytest"),
        (SUITE | {"Makefile": "a:\n\tpython -m unittest\nb:\n\tpytest"}, "pytest", "pytest"),
        (
            SUITE | {"Makefile": "\tpytest -v --cov tests --doctest-modules --ignore x"},
            "pytest",
            "pytest --doctest-modules --ignore=x",
        ),
        (
            SUITE
            | {
                "src/a/b.py": "",
                "tox.ini": "commands = pytest --doctest-glob='*.md' {envdir}/a {posargs:tests}",
            },
            "pytest",
            "pytest '--doctest-glob=*.md' src/a tests",
        ),
        ({"test.py": ""}, "unittest", "python -m unittest"),
        ({"build.gradle.kts": "", "gradlew": ""}, "Gradle", "./gradlew test"),
        (scripts(test="xo && ava && tsd"), "AVA", "xo && ava && tsd"),
        (scripts(test="run-s lint unit", lint="x", unit="jest"), "jest", "npm run lint && jest"),
        (scripts(test="nyc npm run unit", unit="mocha", preunit="tsc"), "mocha", "tsc && mocha"),
        (scripts(test="npm test"), "", "npm test"),
    ],
)
def test_the_runner_is_found(project, tmp_path, files, name, command):
    project(files)
    runner = choose(tmp_path, None)
    assert (runner.name, runner.command.removesuffix(" --noinput")) == (name, command)


@pytest.mark.parametrize(
    "command",
    ["cd build && rm -r * && pytest", "tsc && mocha", "echo 'xo && a' && b", "xo && a || b"],
)
def test_only_a_check_may_fail_before_the_next_step(command):
    assert steps.past_checks(steps.split(command)) == command


def test_an_earlier_run_that_fails_does_not_stop_the_next(tmp_path):
    command = choose(None, "pytest a && pytest b").prepare(
        Invocation(tmp_path, tmp_path / "report")
    )
    failing = f"pytest() {{ echo $1; [ $1 = b ]; }}; {command}"
    assert subprocess.getstatusoutput(failing) == (1, "a\nb")


def test_requirements_come_from_wherever_projects_keep_them(project):
    needs = project(
        {
            "requirements.txt": "\ufeff-r base.txt\r\n--no-index\r\nb==2  # why\r\n",
            "base.txt": "a \\\n  --hash=sha256:00\n-r requirements.txt\n",
            "setup.py": "NEEDS = ['g']\nsetup(install_requires=NEEDS)",
            "tox.ini": "[testenv]\ndeps =\n  h\n  old: no\n  !old: i\ndependency_groups = dev",
            "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["c"]\n'
            '[project.optional-dependencies]\ntest = ["shop[web]", "d"]\nweb = ["e"]\nx = ["no"]\n'
            '[dependency-groups]\ndev = [{include-group = "x"}]\nx = ["f", {include-group="dev"}]',
        }
    ).requirements
    assert needs.to_run == ["a", "--no-index", "b==2", "c", "g"]
    assert sorted(needs.to_test) == ["d", "e", "f", "h", "i"]


def test_tox_sets_the_variables_for_this_python(project, tmp_path):
    lines = [
        "A = 1",
        "cov: B = 2",
        "C = {envtmpdir}",
        "py{310,311}-!cov,pypy: D = 4",
        "py312: E = 5",
    ]
    project({"tox.ini": "\n  ".join(["[testenv]\nsetenv =", *lines])})
    assert tox.read(tmp_path, "3.11").variables == {"A": "1", "D": "4"}


def test_tox_takes_the_fullest_environment_that_is_not_an_experiment(project, tmp_path):
    listing = "py3{10, 11}{,-pytz},\n  py311-pytz-main, docs"
    project({"tox.ini": f"[tox]\nenvlist = {listing}\n[testenv]\ndeps = pytz: pytz"})
    settings = tox.read(tmp_path, "3.11")
    assert (settings.name, settings.deps) == ("py311-pytz", ["pytz"])


def test_pip_may_take_no_name_of_the_repository_and_no_private_one(project):
    settings = '[project]\nname = "shop"\n[[tool.uv.index]]\nurl = "https://own.example"'
    found = project({"pyproject.toml": settings, "a/pyproject.toml": '[project]\nname = "A_b"'})
    whole, without_project = methods.with_pip(found, ["pytest"])
    assert (whole.constraints, without_project.constraints) == (["a-b<0"], ["a-b<0", "shop<0"])
    assert "--no-index" in whole.command


@pytest.mark.parametrize(
    ("lock", "command"),
    [
        ("uv.lock", "uv sync --frozen --group=test --reinstall-package=shop"),
        ("poetry.lock", "poetry install --sync --no-interaction --with=test"),
        ("pdm.lock", "pdm sync --clean --group=test"),
    ],
)
def test_the_lock_file_names_the_tool(project, lock, command):
    settings = '[project]\nname = "shop"\n[dependency-groups]\ntest = ["a"]\ndocs = ["b"]'
    found = project({"pyproject.toml": settings, lock: ""})
    assert " ".join(methods.with_own_tool(found).command) == command


def test_a_version_in_the_source_is_an_input_of_the_build(project):
    def inputs(code):
        settings = '[project]\nname = "shop"\ndynamic = ["version"]'
        return project({"pyproject.toml": settings, "src/shop/__init__.py": code}).build_inputs

    first = inputs('__version__ = "1"')
    assert first == inputs('__version__ = "1"\nx = 2')
    assert first != inputs('__version__ = "2"')


def test_a_generated_module_depends_on_the_sources_but_not_the_tests(project):
    def inputs(schema, test):
        return project({"schema.txt": schema, "tests/test_a.py": test}).source_inputs(["built.py"])

    assert inputs("1", "1") == inputs("1", "2") != inputs("2", "1")


@pytest.mark.parametrize(
    ("file", "start"),
    [("pnpm-workspace.yaml", "pnpm install"), ("yarn.lock", "yarn"), ("other", "npm install")],
)
def test_the_package_manager_is_the_projects(project, tmp_path, file, start):
    project({"package.json": '{"dependencies": {"a": "1"}}', file: ""})
    assert installer(tmp_path).startswith(start)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            ".github/workflows/ci.yml",
            "jobs:\n  lint:\n    steps:\n      - run: npm ci\n  unit:\n    steps:\n"
            "      - name: Build\n        run: |\n          sudo make x\n          make all\n"
            "        env:\n          A: b\n      - run: pnpm test:types\n      - run: make test\n",
        ),
        (".gitlab-ci.yml", "unit:\n  before_script:\n  - make all\n  script:\n    - make test\n"),
    ],
)
def test_the_remedy_comes_from_the_job_that_tests(project, tmp_path, file, text):
    project({file: text})
    expected = f"Going by {file}, add: --setup 'make all' --run 'make test'"
    assert ci.suggestion(tmp_path, tmp_path, "pytest") == expected


@pytest.mark.parametrize(
    "output",
    [
        "npm error code ENOTFOUND",
        "npm error 502 Bad Gateway - GET https://registry.example/units",
        "ERR_PNPM_FETCH_429  GET https://registry.example/units: Too Many Requests - 429",
        "cause: HTTP status server error (503 Service Unavailable) for url",
        "ERROR: HTTP error 520 while getting https://index.example/units.whl",
        "go: example.com/z@v1.0.0: reading https://proxy.example/z: 503 Service Unavailable",
        "pip._vendor.urllib3.exceptions.ReadTimeoutError: HTTPSConnectionPool(host='index.example'",
    ],
)
def test_a_registry_that_is_down_is_a_failed_download(output):
    assert download_failed(output)


def test_only_a_failed_download_is_called_one():
    assert not download_failed("npm error 404 Not Found - GET https://registry.example/units")
    assert not download_failed("calc.py:503:80: E501 line too long")
    assert not download_failed("ModuleNotFoundError: No module named 'calc'")
    assert not download_failed("ImportError: cannot import name 'ProxyError'")
