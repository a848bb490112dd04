"""`labproof run` on many plans, and `lab check`."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof_cli.runs.schedule import run_side_by_side
from labproof_cli.runs.selection import by_tags, find_plans
from tests.support.cli import labproof
from tests.support.sshd import Sshd, write_lab

STEP = "steps: [{run: 'true', assert: exit_code EQUALS 0}]\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def names(files):
    return [file.plan.name for file in files]


def test_the_plans_of_a_folder(tmp_path, capsys):
    write(
        tmp_path,
        {
            "a.yaml": "tags: [smoke, slow]\nsteps: [include: lib/part.yaml, include: z/b.yml]",
            "lib/part.yaml": "steps: [put: {from: data.json, to: x}]",
            "lib/data.json": "[]",
            "z/b.yml": f"name: b\ntags: smoke\n{STEP}",
            "z/c.md": "---\nname: c\ntags: [slow]\n---\n### Step 1: x\n```sh\ntrue\n```\n",
            "README.md": "# Our plans",
            "landscape.yaml": "apod:\n  features:\n    serial: con: 1\n",
            "_draft.yaml": "steps: [",
        },
    )
    files = find_plans([tmp_path], {})
    assert names(files) == ["a", "b", "c"]
    assert "README.md, landscape.yaml, lib/data.json" in capsys.readouterr().err
    assert names(by_tags(files, ["slow"], [])) == ["a", "c"]
    assert names(by_tags(files, ["smoke"], ["slow"])) == ["b"]
    with pytest.raises(InputError, match="did you mean 'smoke'"):
        by_tags(files, ["slow", "smok"], [])
    with pytest.raises(InputError, match="nothing was run"):
        by_tags(files, [], ["smoke", "slow"])
    write(tmp_path, {"typo.yaml": STEP.replace("steps", "stpes")})
    with pytest.raises(InputError, match="did you mean 'steps'"):
        find_plans([tmp_path], {})
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="has no plan"):
        find_plans([tmp_path / "empty"], {})


def test_side_by_side_and_then_only_what_failed(tmp_path, sshd):
    write_lab(tmp_path, [sshd.device("a"), sshd.device("b")])
    # Neither ends until both have begun.
    meet = f"cd {tmp_path}; touch ${{{{ d }}}}; until test -e a -a -e b; do sleep 0.05; done"
    step = {"run": f"{meet}; test ${{{{ d }}}} = a -o -e fixed", "assert": "exit_code EQUALS 0"}
    plan = {"matrix": {"d": ["a", "b"]}, "device": "${{ d }}", "timeout": 30, "steps": [step]}
    write(tmp_path, {"plans/p.json": json.dumps(plan)})

    def run(*options):
        done = labproof("run", "plans", "--json", *options, cwd=tmp_path)
        lines = map(json.loads, done.stdout.splitlines())
        return done.returncode, {line["scenario"]: line["verdict"] for line in lines}

    assert run("--jobs", "2") == (1, {"p [d=a]": "PASS", "p [d=b]": "FAIL"})
    (tmp_path / "fixed").touch()
    assert run("--failed") == (0, {"p [d=b]": "PASS"})
    assert run("--failed") == (2, {})


@settings(max_examples=50)
@given(st.lists(st.sets(st.sampled_from("abcd"), max_size=2), max_size=8), st.integers(1, 4))
def test_plans_that_share_a_device_keep_their_order(devices, jobs):
    running, ended = set(), []

    async def run(index):
        assert all(at in ended for at in range(index) if jobs == 1 or devices[at] & devices[index])
        running.add(index)
        assert len(running) <= jobs
        for _ in range(index * 7 % 5):
            await asyncio.sleep(0)
        running.remove(index)
        ended.append(index)

    asyncio.run(run_side_by_side(devices, run, jobs, asyncio.Event()))
    assert sorted(ended) == list(range(len(devices)))


def test_lab_check_runs_a_command(tmp_path, sshd):
    with Sshd(tmp_path / "menu", options={"ForceCommand": "echo 1. Status"}) as menu:
        player = {"deviceType": "network/upnp", "skip": True}
        write_lab(tmp_path, [sshd.device("good"), menu.device("menu"), player])
        done = labproof("lab", "check", "--json", cwd=tmp_path)
    good, bad = json.loads(done.stdout)
    assert (done.returncode, good["state"], good["commands"]) == (1, "up", True)
    assert (bad["state"], bad["commands"]) == ("down", False)
    assert "1. Status" in bad["problems"][0]
