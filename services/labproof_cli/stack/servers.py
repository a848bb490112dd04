"""The configuration of nats-server and redis-server."""

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from labproof import roles
from labproof.adapters.jetstream.access import permissions
from labproof.errors import InputError
from labproof_cli.stack.passwords import NATS_ADMIN, REDIS, Passwords
from labproof_cli.stack.supervisor import last_line

_SYSTEM_FOLDERS = ("/usr/sbin", "/usr/local/sbin", "/opt/homebrew/bin")
_HOMEBREW_NAMES = {"redis-server": "redis"}
_DAMAGED_AOF = re.compile(
    r"reading the append only file|error in RDB reading|FATAL AOF MANIFEST|obtain the AOF file"
)


def find_server(name: str) -> str:
    """Debian keeps nats-server in /usr/sbin, which is on root's path only."""
    path = os.pathsep.join((os.environ.get("PATH", os.defpath), *_SYSTEM_FOLDERS))
    if program := shutil.which(name, path=path):
        return program
    raise InputError(
        f"{name} is not installed; run `sudo apt-get install {name}` "
        f"or `brew install {_HOMEBREW_NAMES.get(name, name)}`"
    )


def explain_redis_exit(data: Path, log: str) -> str:
    if not _DAMAGED_AOF.search(log):
        return last_line(log)
    folder = data / "appendonlydir"
    return (
        f"its append-only log (AOF) in {folder} is corrupt. Restore a backup; or copy that "
        f"folder and run `redis-check-aof --fix {folder}/appendonly.aof.manifest`, which drops "
        "everything after the damage"
    )


def nats_config(passwords: Passwords, listen: str, data: Path, **more: object) -> str:
    """nats-server reads JSON. The admin is for its own tools: no labproof process is one."""
    users: list[Mapping[str, object]] = [{"user": NATS_ADMIN, "password": passwords[NATS_ADMIN]}]
    users += (
        {"user": role, "password": passwords[role], "permissions": permissions(role)}
        for role in sorted(roles.EVERYONE)
    )
    config = {
        "listen": listen,
        # Left alone, the server refuses a stream whose cap is more than the disk has free today.
        "jetstream": {"store_dir": str(data), "max_file_store": 2**40},
        "authorization": {"users": users},
        **more,
    }
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"


def redis_config(passwords: Passwords, listen: str, data: Path, **more: object) -> str:
    host, _, port = listen.rpartition(":")
    config = {
        "bind": host,
        "port": port,
        "dir": data,
        "requirepass": passwords[REDIS],
        "appendonly": "yes",
        "appendfsync": "everysec",
        "save": "",
        "maxmemory": "2gb",
        "maxmemory-policy": "noeviction",
        **more,
    }
    return "".join(
        f"{key} {json.dumps(str(value), ensure_ascii=False)}\n" for key, value in config.items()
    )
