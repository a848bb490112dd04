"""Passwords reach sudo and commands, and no file of the evidence."""

import hashlib
import json

import pytest

from tests.executor.rig import OK
from tests.support.cli import labproof_async
from tests.support.sshd import Sshd, write_lab

PASSWORD, TOKEN = "s3cret it's $x", "t0ken-1234"
# Reads one line as sudo does, a byte at a time, unless NOPASSWD applies.
SUDO = """#!/bin/sh
[ "$1" = -n ] && { echo "sudo: a password is required" >&2; exit 1; }
shift 4
if [ ! -e "$0.nopasswd" ]; then
    IFS= read -r typed
    [ "$typed" = "$(cat "$0.password")" ] || { echo "Sorry, try again." >&2; exit 1; }
fi
AS=root exec "$@"
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "sudo").write_text(SUDO)
    (folder / "sudo").chmod(0o755)
    (folder / "sudo.password").write_text(PASSWORD)
    with Sshd(folder / "sshd", options={"SetEnv": f"PATH={folder}:/usr/bin:/bin"}) as server:
        yield folder, server


async def run(lab, tmp_path, plan):
    device = lab[1].device()
    [login] = device["credentials"]
    others = {"admin": PASSWORD, "wrong": "not the one"}
    device["credentials"] += [login | {"identifier": k, "password": v} for k, v in others.items()]
    write_lab(tmp_path, [device], credentials=[{"identifier": "api", "password": TOKEN}])
    (tmp_path / "plan.yaml").write_text(json.dumps({"device": "dut-1", **plan}))
    done = await labproof_async("run", "plan.yaml", "--json", cwd=tmp_path)
    [verdict] = tmp_path.glob(".wicked-testing/evidence/*/verdict.json")
    for file in (file for file in tmp_path.glob(".*/**/*") if file.is_file()):
        assert not any(s in file.read_bytes() + done.stdout.encode() for s in (b"s3cret", b"t0ken"))
    return [(step["verdict"], step["reason"]) for step in json.loads(verdict.read_text())["steps"]]


@pytest.mark.parametrize("asks", [True, False])
async def test_sudo(lab, tmp_path, asks):
    nopasswd = lab[0] / "sudo.nopasswd"
    nopasswd.unlink(missing_ok=True) if asks else nopasswd.touch()
    step = {"run": "echo $AS; cat; exit 3", "sudo": True, "stdin": "in"}
    step["assert"] = [r'stdout EQUALS "root\nin"', "exit_code EQUALS 3"]
    refused = {"run": "false", "sudo": True, "assert": "exit_code EQUALS 1"}
    steps = [step | {"credential": "admin"}, refused, step | {"credential": "wrong"}]
    right, without, wrong = await run(lab, tmp_path, {"steps": steps})
    assert (right, wrong[0]) == (("PASS", ""), "INCONCLUSIVE" if asks else "PASS")
    assert without[0] == "INCONCLUSIVE"
    assert "refused, so nothing was run: sudo: a password is required" in without[1]


async def test_secrets_by_name(lab, tmp_path, web):
    whole = f"stdout CONTAINS {hashlib.sha256(PASSWORD.encode()).hexdigest()}"
    uses = [
        {"run": "printf %s ${{ pw }} | sha256sum", "assert": whole},
        {"run": "sha256sum", "stdin": "${{ pw }}", "assert": whole},
        {"run": 'echo "${{ pw }}"', "assert": OK},
    ]
    steps = [*uses, *(use | {"device": None} for use in uses)]
    steps += [
        {"http": {"url": web.url, "json": ["${{ api }}"]}, "assert": "status EQUALS 200"},
        {"run": "echo ${{ api }}", "assert": OK},
        {"run": "echo ${{ pw }}", "capture": {"v": "stdout"}},
    ]
    plan = {"secrets": {"pw": "admin", "api": "api"}, "steps": steps}
    *good, foreign, masked = await run(lab, tmp_path, plan)
    assert (good, web.bodies) == ([("PASS", "")] * 7, [f'["{TOKEN}"]'])
    assert (foreign[0], "not one of its credentials" in foreign[1]) == ("INCONCLUSIVE", True)
    assert (masked[0], "masked secret" in masked[1]) == ("INCONCLUSIVE", True)
