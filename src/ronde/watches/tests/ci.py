"""What a project's CI files and scripts say about running its tests."""

import re
import shlex
import textwrap
from pathlib import Path

from msgspec import Struct

from ronde.watches.tests.files import has, package_json, table, text_of

_FILES = (
    ".github/workflows/*.y*ml",
    ".gitea/workflows/*.y*ml",
    ".forgejo/workflows/*.y*ml",
    ".gitlab-ci.yml",
    ".circleci/config.yml",
    ".travis.yml",
)
_JOB = re.compile(r"(?m)^(?: {2}| {4})?[\w.-]+: *$(?<!steps:)(?<!script:)(?<!env:)")
_COMMANDS = re.compile(
    r"(?m)^( *(?:- +)?)(?:run|command|install|(?:before_)?script):[ \t]*(.*)\n((?:(?: .*)?\n)*)"
)
_RUNS_TESTS = re.compile(
    r"\b(py\.?test|unittest|tox|nox|mocha|jest|vitest|ava|rspec|phpunit|ctest|prove|bats)(?![\w.-])"
    r"|[ /](run_?)?tests?([:.-]\w+)?( |$)|\bmake check\b"
)
_PREPARES = re.compile(r"\b(install|sync|ci|build|generate|compile\w*|configure|cmake|make)\b")
_NOT_FOR_US = re.compile(r"\$\{\{|\$GITHUB_|\b(sudo|apt(-get)?|brew|choco|pipx|docker)\b| -g\b")
_NOT_TESTS = re.compile(
    r"\b(install|sync|echo|cd|lint|flake8|ruff|mypy|typing|types?|docs)\b|--version"
)


class Job(Struct, frozen=True):
    """The commands of one CI job, up to the one that runs the tests."""

    file: str
    before: list[str]
    test: str

    @property
    def commands(self) -> list[str]:
        return [*self.before, self.test]


def _files(root: Path) -> list[Path]:
    return [file for pattern in _FILES for file in sorted(root.glob(pattern))]


def texts(root: Path) -> list[str]:
    return [text_of(file) for file in _files(root)]


def testing_job(root: Path) -> Job | None:
    """The first job that runs tests. Files that are named for them come first."""
    for file in sorted(
        _files(root), key=lambda file: not re.search(r"test|\bci\b", file.name, re.I)
    ):
        for text in _JOB.split(text_of(file) + "\n"):
            commands = _commands(text)
            for at, command in enumerate(commands):
                if _RUNS_TESTS.search(command) and not _NOT_TESTS.search(command):
                    return Job(str(file.relative_to(root)), commands[:at], command)
    return None


def _commands(job: str) -> list[str]:
    """Each line of shell in the YAML of a job."""
    commands: list[str] = []
    position = 0
    while found := _COMMANDS.search(job, position):
        position = found.start(3)
        depth = len(found[1])
        block = re.match(rf"(?:(?: {{{depth + 1},}}.*| {{{depth}}}- .*|)\n)*", found[3])
        text = textwrap.dedent(block[0] if block else "")
        if found[2].startswith(">"):
            text = text.replace("\n", " ")
        elif found[2] and not found[2].startswith("|"):
            text = found[2]
        for line in re.sub(r"\s*\\\n\s*", " ", text).splitlines():
            line = re.sub(r"""^(["'])(.*)\1$""", r"\2", line.strip().removeprefix("- "))
            if line and not line.startswith("#") and not re.fullmatch(r"[\w-]+:( .*)?", line):
                commands.append(line)
    return commands


def suggestion(folder: Path, root: Path, tried: str) -> str:
    """A sentence with the options that the project's own files suggest, if they suggest any."""
    job = testing_job(root) if folder == root else None
    if job and not _NOT_FOR_US.search(job.test):
        steps = [s for s in job.before if _PREPARES.search(s) and not _NOT_FOR_US.search(s)]
        if steps or job.test != tried:
            return _sentence(job.file, " && ".join(steps), job.test)
    if re.search(r"(?m)^test *:", text_of(folder / "Makefile")) and tried != "make test":
        return _sentence("the Makefile", "", "make test")
    if has(folder, "tox.ini", "tox.toml") and "tox" not in tried:
        return _sentence("the settings for tox", "", "tox -e py")
    if "build" in table(package_json(folder), "scripts"):
        return _sentence("package.json", "npm run build", "")
    scripts = ("test.sh", "run*tests.sh", "scripts/test", "scripts/test.sh", "script/test")
    for script in (file for pattern in scripts for file in folder.glob(pattern)):
        if (command := f"./{script.relative_to(folder)}") != tried:
            return _sentence("the project's scripts", "", command)
    return ""


def _sentence(origin: str, setup: str, run: str) -> str:
    given = {"--setup": setup, "--run": run}
    options = " ".join(f"{name} {shlex.quote(value)}" for name, value in given.items() if value)
    return f"Going by {origin}, add: {options}"
