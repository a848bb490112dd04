"""The GitHub Action and the GitLab template: linted, and their scripts run as a runner would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.gate.forges import GitHub, GitLab
from tests.gate.projects import Repository

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
JOB = yaml.safe_load((ROOT / "deploy/gitlab/labproof.gitlab-ci.yml").read_text())["labproof-gate"]
BIN = Path(sys.executable).parent
PATH = os.pathsep.join([str(BIN), f"{sys.prefix}/linters/bin", os.environ["PATH"]])


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    repository.git("update-ref", "refs/remotes/origin/main", "main")
    return repository


def run(repository, *command, **env):
    env = {**os.environ, "PATH": PATH, **env}
    return subprocess.run(command, cwd=repository.folder, env=env, capture_output=True, text=True)


def run_step(repository, id, values, **runner):
    [step] = (step for step in ACTION["runs"]["steps"] if step.get("id") == id)
    values = {f"inputs.{key}": spec["default"] for key, spec in ACTION["inputs"].items()} | values
    env = {name: str(values[text.strip("${ }")]) for name, text in step["env"].items()}
    return run(repository, "bash", "-eo", "pipefail", "-c", step["run"], **runner | env)


@pytest.mark.linters
def test_actionlint_accepts_the_action_and_the_documented_workflow(repository):
    assert shutil.which("actionlint", path=PATH), (
        "actionlint is missing: `make check-deploy` installs it"
    )
    [documented] = re.findall(
        r"```yaml\n(name: labproof\n.*?)```", (ROOT / "docs/pipelines.md").read_text(), re.DOTALL
    )
    repository.write("action/action.yml", yaml.safe_dump(ACTION))
    repository.write(".github/workflows/a.yml", re.sub(r"\S+/labproof@\S+", "./action", documented))
    # actionlint does not look into an action's steps, so they are also given as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    repository.write(".github/workflows/b.yml", yaml.safe_dump(steps))
    done = run(repository, "actionlint")
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_action_comments_reports_and_fails_with_the_verdict(repository, tmp_path):
    files = {name: str(tmp_path / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    with GitHub() as forge:
        runner = forge.environment() | files | {"GITHUB_BASE_REF": "main"}
        values = {
            "inputs.github-token": runner.pop("GITHUB_TOKEN"),
            "steps.python.outputs.python-path": sys.executable,
            "steps.install.outputs.program": BIN / "labproof",
            "steps.install.outputs.results": tmp_path / "the results",
        }
        assert run_step(repository, "gate", values, **runner).returncode == 3
        assert run_step(repository, "report", values, **runner).returncode == 0
        pushed = run_step(repository, "gate", values, **runner | {"GITHUB_BASE_REF": ""})
    assert (tmp_path / "GITHUB_OUTPUT").read_text() == "verdict=INCONCLUSIVE\n"
    assert [c["body"] for c in forge.comments] == [(tmp_path / "GITHUB_STEP_SUMMARY").read_text()]
    assert pushed.returncode == 2 and "'from' input" in pushed.stdout


def test_the_gitlab_job_comments_and_leaves_its_report(repository):
    repository.configure(untested=["web-*"])
    with GitLab() as forge:
        base = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": repository.git("rev-parse", "main")}
        env = forge.environment() | JOB["variables"] | base
        done = run(repository, "sh", "-ec", "\n".join(JOB["script"]), **env)
    assert done.returncode == 0, done.stderr
    assert "labproof: PASS" in forge.comments[0]["body"]
    assert (repository.folder / JOB["artifacts"]["reports"]["junit"]).exists()
