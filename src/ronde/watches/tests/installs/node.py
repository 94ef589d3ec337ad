"""A node project's packages, installed by its own package manager."""

import asyncio
import os
import re
import shlex
import shutil
from pathlib import Path

from ronde.watches.base import digest
from ronde.watches.tests import workspaces
from ronde.watches.tests.files import package_json, table, text_of, up_to
from ronde.watches.tests.installs.base import Setup, missing_tool
from ronde.watches.tests.results import FailureDetail
from ronde.watches.tests.runners.base import TestRunner
from ronde.watches.tests.shell import download_failed, no_network

_NPM = "--prefer-offline --no-audit --no-fund"
_LOCKED = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile --prefer-offline",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": f"npm ci {_NPM}",
    "npm-shrinkwrap.json": f"npm ci {_NPM}",
}
_UNLOCKED = {
    "pnpm": "pnpm install --no-frozen-lockfile --prefer-offline",
    "yarn": "yarn install",
    "npm": f"npm install {_NPM} --no-package-lock",
}
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_VERSION_RULES = ("overrides", "resolutions", "pnpm", "packageManager")
_SETTINGS = ("pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml")
_INSTALLS = re.compile(r"\b(npm|pnpm|yarn|bun) +(ci|i|install)\b|\byarn *($|[;&])")
_STAMP = "node_modules/.ronde"
_ONLY_HOOKS = re.compile(r"husky|lefthook|git-hooks|pre-commit")


def installer(root: Path) -> str:
    """The command that installs a project's or a workspace's packages, if it has any."""
    package = package_json(root)
    if not any(package.get(name) for name in _DEPENDENCIES) and not workspaces.members(root):
        return ""
    manager = str(package.get("packageManager", "")).partition("@")[0]
    manager = manager if manager in _UNLOCKED else ""
    for file, command in _LOCKED.items():
        if (root / file).exists() and command.startswith(manager):
            return command
    return _UNLOCKED[manager or ("pnpm" if (root / "pnpm-workspace.yaml").exists() else "npm")]


def _inputs(root: Path) -> str:
    """Identifies all that decides which packages are installed."""
    packages = [package_json(folder) for folder in (root, *workspaces.members(root))]
    wanted = [
        [one.get(key) for key in ("name", *_DEPENDENCIES, *_VERSION_RULES)] for one in packages
    ]
    files = [*(root / name for name in (*_LOCKED, *_SETTINGS)), *sorted(root.glob("patches/*"))]
    return digest(wanted, *map(text_of, files))


class NodeSetup(Setup):
    """Installs node's packages, if there are any. go, cargo, Maven and Gradle fetch their own."""

    async def install(self, runner: TestRunner) -> FailureDetail | None:
        if await self.is_current(runner):
            return await self.reuse(runner)
        root, command = self._installer()
        folders = [folder / "node_modules" for folder in (root, *workspaces.members(root))]
        await asyncio.to_thread(self.spare.before_install, folders, self._clone.commit)
        stamp = root / _STAMP
        inputs = _inputs(root)
        stamp.unlink(missing_ok=True)
        failure = await self._run_installer(root, command)
        if not failure:
            stamp.parent.mkdir(exist_ok=True)
            stamp.write_text(inputs)
        return failure

    async def reuse(self, runner: TestRunner) -> FailureDetail | None:
        root, command = self._installer()
        return await self._rebuild(root, command.split()[0]) if command else None

    async def is_current(self, runner: TestRunner) -> bool:
        root, command = self._installer()
        return not command or text_of(root / _STAMP) == _inputs(root)

    def _installer(self) -> tuple[Path, str]:
        """Its folder and its command, which is empty if ronde has nothing to install."""
        root = workspaces.root_of(self._shell.folder, self._clone.root)
        return root, "" if _INSTALLS.search(self._own_setup) else installer(root)

    def variables(self) -> dict[str, str]:
        folders = up_to(self._shell.folder, self._clone.root)
        return {
            "PATH": self._search_path("PATH", *(one / "node_modules/.bin" for one in folders)),
            "YARN_NODE_LINKER": "node-modules",  # so that a runner starts without yarn
        }

    async def _run_installer(self, root: Path, command: str) -> FailureDetail | None:
        manager = command.split()[0]
        if command == _UNLOCKED["npm"] and (siblings := await self._siblings(root)):
            command += f" --no-save {shlex.join(siblings)}"
        found = shutil.which(manager, path=self._shell.env.get("PATH"))
        if found:
            # With no terminal, pnpm won't replace node_modules unless it is told so.
            variables = self.variables() | {"npm_config_confirm_modules_purge": "false"}
            code, output = await self._shell.run(command, "the set-up", env=variables, folder=root)
            if not code:
                return None
            if not download_failed(output):
                return FailureDetail.of_exit("The set-up", code, output)
        if not await asyncio.to_thread(self._copy_from_checkout, root):
            raise no_network() if found else missing_tool(manager)
        return await self._rebuild(root, "npm")

    async def _siblings(self, root: Path) -> list[str]:
        """The folders of dependencies that are in the repository, but in no workspace."""
        package = package_json(root)
        wanted = {name for section in _DEPENDENCIES for name in table(package, section)}
        linked = (root, *workspaces.members(root))
        provided = await self._clone.projects("package.json")
        outside = (folder for folder in provided if folder not in linked)
        return [str(one) for one in outside if str(package_json(one).get("name")) in wanted]

    def _copy_from_checkout(self, root: Path) -> bool:
        """Take the user's own packages, if they were installed from the same inputs."""
        if not self._source.checkout:
            return False
        theirs = self._source.checkout / root.relative_to(self._clone.root)
        if not (theirs / "node_modules").is_dir() or _inputs(theirs) != _inputs(root):
            return False
        for folder in (root, *workspaces.members(root)):
            original = theirs / folder.relative_to(root) / "node_modules"
            shutil.rmtree(folder / "node_modules", ignore_errors=True)
            if original.is_dir():  # its links to members are relative, so they lead to the clone
                shutil.copytree(original, folder / "node_modules", symlinks=True)
        return True

    async def _rebuild(self, root: Path, manager: str) -> FailureDetail | None:
        """A checkout removes what the install's own scripts generated."""
        for folder in (*workspaces.members(root), root):
            scripts = table(package_json(folder), "scripts")
            for name in ("postinstall", "prepare"):
                script = str(scripts.get(name, ""))
                if all(not step or _ONLY_HOOKS.search(step) for step in script.split("&&")):
                    continue
                code, output = await self._shell.run(
                    [manager, "run", name], "the set-up", env=self.variables(), folder=folder
                )
                if code:
                    where = os.path.relpath(folder / "package.json", self._clone.root)
                    return FailureDetail.of_exit(f"The {name} script of {where}", code, output)
        return None
