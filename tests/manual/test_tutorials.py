"""Each tutorial's `console` blocks, typed into one shell. `...` stands for any text.

The `sh` blocks install, which needs a network. The test lays out what they would have.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzzer.helpers import old_pysyncobj
from tests.support.net import free_port

ROOT = Path(__file__).parents[2]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
CONSOLE_PORT = "7001"
END = "--- the end of a command"


def commands_of(page):
    """Each command, with what the page says that it prints."""
    blocks = re.findall(r"^```console\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)
    entries = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    return [entry.split("\n", 1) for entry in entries]


def install(folder, port):
    examples = shutil.copytree(ROOT / "examples", folder / "labproof/examples")
    for path in (examples / "board").iterdir():
        path.write_text(path.read_text().replace(CONSOLE_PORT, port))
    (folder / "old").symlink_to(old_pysyncobj()["PYTHONPATH"])
    (folder / "gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith("LABPROOF_")}
    return env | {
        "PATH": f"{Path(sys.executable).parent}:{env['PATH']}",
        "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"),
    }


def type_in(commands, folder, env):
    script = "".join(f"{line}\nlast=$?; echo '{END}'; (exit $last)\n" for line in commands)
    shell = subprocess.run(
        ["sh", "-c", f"exec 2>&1\n{script}"], cwd=folder, env=env, stdout=subprocess.PIPE, text=True
    )
    return shell.stdout.split(f"{END}\n")[:-1]


def is_as_shown(printed, shown):
    may_be_none = shown.replace("...\n", "...")
    return doctest.OutputChecker().check_output(may_be_none, printed, doctest.ELLIPSIS)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_prints_what_it_shows(page, tmp_path):
    port = str(free_port())
    commands = commands_of(page.read_text().replace(CONSOLE_PORT, port))
    assert commands
    printed = type_in([line for line, _ in commands], tmp_path, install(tmp_path, port))
    for (line, shown), output in zip(commands, printed, strict=True):
        assert is_as_shown(output, shown), f"$ {line}\n{output}"


def test_the_readme_leads_with_what_its_commands_print(tmp_path):
    readme = (ROOT / "README.md").read_text()
    quoted = re.findall(r"^> (.+)", readme, re.MULTILINE)
    _install, *commands = re.search(r"```sh\n(.*?)```", readme, re.DOTALL)[1].splitlines()
    commands = [line.replace("/tmp/", f"{tmp_path}/") for line in commands]
    env = install(tmp_path, CONSOLE_PORT)
    comment = type_in(commands, tmp_path / "labproof", env)[-1].splitlines()
    assert quoted
    assert [line for line in quoted if line not in comment] == []
