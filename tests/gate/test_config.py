import pytest
from hypothesis import given
from hypothesis import strategies as st

from labproof.errors import InputError
from labproof.gate_config import read_project
from tests.gate.projects import plan

EXAMPLE = """\
inventory: net
apply: plan.yaml
restore: plan.yaml
plans:
  - {path: plan.yaml, when: ["sw-*", role=core, site: a*]}
  - {path: plan.yaml, when: sw-1}
  - plan.yaml
untested: ["printer-*", 42]
fuzz:
  - {target: etcd, seconds: 2m, when: ["etcd-*"]}
timeout: 1h30m
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "net").mkdir()
    (folder / "plan.yaml").write_text(plan("true"))
    (folder / "unsound.yaml").write_text("steps:\n  - {run: x, assert: stdout IS 1}\n")

    def read(text):
        (folder / "labproof.yaml").write_text(text)
        return read_project(folder / "labproof.yaml", {})

    return read


def test_every_key_is_read(read):
    project = read(EXAMPLE)
    config = project.config
    patterns = [entry.when for entry in config.plans]
    assert patterns == [["sw-*", "role=core", "site=a*"], ["sw-1"], None]
    assert (config.untested, config.timeout) == (["printer-*", "42"], 5400)
    assert (config.fuzz[0].seconds, list(project.plans)) == (120, ["plan.yaml"])
    assert project.inventory.is_dir() and project.landscape is None


def test_a_key_whose_entries_are_commented_out_is_empty(read):
    config = read("inventory: net\napply:\nplans:\nuntested:\nfuzz:\n").config
    assert (config.apply, config.plans, config.untested, config.fuzz) == (None, [], [], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- net", "must be a mapping"),
        ("plans: []", ":1: inventory is missing"),
        ("inventory: gone", r":1: \S+gone does not exist"),
        ("inventory: net\nplan: []", ":2: unknown key 'plan'.*'plans'"),
        ("inventory: net\nversion: 2\nnovelty: 1", ":2: version 2 needs a newer labproof"),
        ("inventory: net\nplans:\n- plan.yaml\n- gone.yaml", r":4: \S+gone.yaml does not exist"),
        ("inventory: net\napply: unsound.yaml", "unsound.yaml:2: .*unknown operator"),
        ("inventory: net\napply: net", "net: cannot be read"),
        ("inventory: net\nplans:\n- {path: plan.yaml, when: []}", ":3: when is empty"),
        ("inventory: net\nuntested: [{role: core, site: a}]", ":2: .*KEY=GLOB"),
        ("inventory: net\nfuzz:\n- {target: etcd, second: 1}", ":3: unknown key 'second'"),
        ("inventory: net\nfuzz:\n- {target: ./mine}", ":3: .*never a program"),
        ("inventory: net\ntimeout: soon", ":2: .*not a duration"),
        (f"inventory: {'n' * 256}", ":1: "),
    ],
)
def test_a_mistake_is_named_with_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@given(
    st.integers(0, len(EXAMPLE)), st.integers(0, 12), st.text("{}[]:,-*&!\"'#\n\t\0 x1", max_size=3)
)
def test_no_edit_gives_anything_but_a_project_or_an_input_error(read, at, cut, insertion):
    try:
        assert read(EXAMPLE[:at] + insertion + EXAMPLE[at + cut :]).inventory.exists()
    except InputError as error:
        assert str(error).startswith("/")
