"""Tells which built-in targets can run here, without importing any store."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

from forgetcheck.adapters.builtin import BUILT_INS, BuiltIn, install_command
from forgetcheck.adapters.servers.postgres import find_postgres
from forgetcheck.spec.errors import AdapterBroke

MCP_MEMORY_PACKAGE = "@modelcontextprotocol/server-memory"


@dataclass
class Readiness:
    summary: str
    needs: list[str]
    ready: bool
    # The store's package and version, if it is installed.
    version: str | None
    remedies: list[str]


def find_mcp_memory(program: str = "mcp-server-memory") -> Path:
    if not (found := shutil.which(program)):
        raise AdapterBroke(f"{program} is not installed; run: npm install --global {MCP_MEMORY_PACKAGE}")
    return Path(found).absolute()


def _find_redis() -> None:
    # Without the client, the missing extra is told first.
    if find_spec("redis"):
        from forgetcheck.adapters.servers.redis import find_redis

        find_redis()


_FINDERS: dict[str, Callable[[], object]] = {
    "postgres": find_postgres,
    "redis-server": _find_redis,
    "mcp-server-memory": find_mcp_memory,
}


def survey() -> dict[str, Readiness]:
    return {name: _readiness(target) for name, target in BUILT_INS.items()}


def _readiness(target: BuiltIn) -> Readiness:
    needs, remedies, installed = [], [], []
    if target.extra:
        needs.append(f"the extra [{target.extra}]")
        try:
            installed = [f"{package} {version(package)}" for package in target.packages]
        except PackageNotFoundError:
            remedies.append(f"run: {install_command(target.extra)}")
    if target.program:
        needs.append(f"the program {target.program}")
        try:
            _FINDERS[target.program]()
        except AdapterBroke as error:
            remedies.append(str(error))
    first = next(iter(installed), None)
    return Readiness(target.summary, needs, not remedies, first, remedies)
