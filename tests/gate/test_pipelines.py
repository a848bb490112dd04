"""The GitHub Action and the GitLab template: linted, and their scripts run as a runner would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from labproof_cli import pull_requests
from labproof_landscape.twin import machine
from tests.gate.forges import GitHub, GitLab
from tests.gate.projects import Repository, plan

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TEMPLATE = yaml.safe_load((ROOT / "deploy/gitlab/labproof.gitlab-ci.yml").read_text())
JOB = TEMPLATE["labproof-gate"]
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


@pytest.mark.conda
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


def test_the_gitlab_job_passes_on_how_long_to_wait(repository):
    env = JOB["variables"] | {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": "main"}
    script = "\n".join(['labproof() { echo "$@"; }', *JOB["script"]])
    done = run(repository, "sh", "-ec", script, **env, LABPROOF_WAIT_FOR_DECISION="1h")
    assert " --wait-for-decision 1h " in done.stdout


@pytest.fixture
def action(repository, tmp_path):
    """Runs a step for an event. `main` has a plan that fails, which the change drops."""
    repository.git("checkout", "-q", "main")
    repository.configure(untested=["*"], plans=[repository.write("fails.yaml", plan("false"))])
    repository.git("add", "labproof.yaml", "fails.yaml")
    repository.git("commit", "-qm", "Gate changes")
    repository.git("update-ref", "refs/remotes/origin/main", "main")
    repository.git("checkout", "-qB", "change")
    repository.configure(untested=["*"])
    repository.write("json.py", "raise SystemExit('the change ran its own code')")
    repository.commit()

    def step(id, name="pull_request", event=None, inputs=None, **runner):
        (tmp_path / "event.json").write_text(json.dumps(event or {}))
        (output := tmp_path / "output").write_text("")
        values = {f"inputs.{key}": value for key, value in (inputs or {}).items()} | {
            "inputs.comment": "false",
            "steps.python.outputs.python-path": sys.executable,
            "steps.install.outputs.results": tmp_path / "results",
            "steps.install.outputs.program": runner.pop("program", BIN / "labproof"),
        }
        runner = {
            "GITHUB_EVENT_NAME": name,
            "GITHUB_EVENT_PATH": tmp_path / "event.json",
            "GITHUB_BASE_REF": "main" * name.startswith("pull_request"),
            "GITHUB_OUTPUT": output,
            "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        } | runner
        done = run_step(repository, id, values, **runner)
        done.outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
        return done

    return step


def test_the_action_passes_a_commit_and_the_bases_policy_and_pythons_libraries(
    repository, action, tmp_path
):
    (echo := tmp_path / "echo").write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH" "$@"')
    echo.chmod(0o755)
    repository.git("tag", "origin/main", "change")
    main = repository.git("rev-parse", "main")
    queued = {"merge_group": {"base_sha": main}}
    for done in action("gate", program=echo), action("gate", "merge_group", queued, program=echo):
        assert f"gate --from {main} --config labproof.yaml --policy base " in done.stdout
        assert done.stdout.startswith(f"{sys.prefix}/lib")
    assert "--wait" not in done.stdout
    waits = action("gate", inputs={"wait-for-decision": "30m"}, program=echo)
    assert " --wait-for-decision 30m " in waits.stdout
    assert "fetch-depth" in action("gate", GITHUB_BASE_REF="unfetched").stdout


def test_under_pull_request_target_the_checkout_must_be_the_pull_request(repository, action):
    event = {"pull_request": {"number": 42, "head": {"sha": repository.git("rev-parse", "HEAD")}}}
    assert action("gate", "pull_request_target", event).returncode == 1
    repository.git("checkout", "-q", "main")
    done = action("gate", "pull_request_target", event)
    assert done.returncode == 2 and "does not have the pull request's head" in done.stderr


def test_each_gate_has_its_own_artifact_and_enterprise_server_none(action, tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results/summary.json").write_text('{"verdict": "PASS"}')
    (tmp_path / "results/comment.md").write_text("")

    def artifact(server="https://github.com", **inputs):
        outputs = action("report", inputs=inputs, GITHUB_SERVER_URL=server).outputs
        assert outputs["verdict"] == "PASS"
        return outputs.get("artifact")

    assert artifact() == artifact("https://acme.ghe.com") == "labproof"
    assert artifact(config="north/labproof.yaml") == "labproof-north-labproof.yaml"
    assert artifact("https://github.example.com") is artifact(**{"artifact-name": ""}) is None


@pytest.mark.usefixtures("action")
@pytest.mark.parametrize(
    "variable", ["CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "LABPROOF_TARGET_BRANCH"]
)
def test_the_gitlab_job_fetches_its_target_and_goes_by_its_policy(repository, variable):
    repository.git("remote", "add", "origin", str(repository.folder))
    env = JOB["variables"] | {variable: "main", "CI_PROJECT_ID": "5", "GITLAB_TOKEN": "unused"}
    done = run(repository, "sh", "-ec", "\n".join(JOB["script"]), **env)
    assert done.returncode == 1 and "FAIL  plan fails.yaml" in done.stdout, done.stderr


def test_the_gitlab_template_brings_the_projects_own_jobs_into_its_pipeline():
    """GitLab keeps jobs without rules to branches and tags unless the workflow has rules."""
    assert TEMPLATE["workflow"]["rules"][-1] == {"when": "always"}


def test_a_branch_pipeline_finds_its_merge_request():
    env = {"CI_API_V4_URL": "http://127.0.0.1/api/v4", "CI_OPEN_MERGE_REQUESTS": "a/b!7,c/d!8"}
    found = pull_requests.current(env)
    assert (found.name, found.comments) == ("a/b!7", "projects/a%2Fb/merge_requests/7/notes")


@pytest.mark.parametrize(
    ("setting", "has_twin", "url", "is_set_up"),
    [
        ("auto", True, "", True),
        ("auto", False, "", False),
        ("auto", True, "http://127.0.0.1", False),
        ("true", False, "", True),
        ("false", True, "", False),
    ],
)
def test_both_recipes_install_what_a_twin_needs(
    repository, tmp_path, setting, has_twin, url, is_set_up
):
    repository.configure(**{"twin": True} if has_twin else {})
    for name in ("sudo", "apt-get"):
        (tmp_path / name).write_text('#!/bin/sh\necho "$@"')
        (tmp_path / name).chmod(0o755)
    path, inputs = f"{tmp_path}{os.pathsep}{PATH}", {"inputs.twin": setting, "inputs.url": url}
    hosted = {"PATH": path, "RUNNER_OS": "Linux", "RUNNER_ENVIRONMENT": "github-hosted"}
    env = JOB["variables"] | {"PATH": path, "LABPROOF_TWIN": setting, "LABPROOF_URL": url}
    for done in (
        run_step(repository, "twin", inputs, **hosted),
        run(repository, "sh", "-ec", JOB["before_script"][0], **env),
    ):
        assert done.returncode == 0, done.stderr
        missing = set(machine._PACKAGES.values()) - {"util-linux", *done.stdout.split()}
        assert not missing if is_set_up else not done.stdout
    own = run_step(repository, "twin", inputs, **hosted | {"RUNNER_ENVIRONMENT": "self-hosted"})
    assert ("sysctl" in own.stdout) == (setting == "true")
