"""Removing or truncating evidence never turns a verdict into PASS."""

import asyncio
import json
import tempfile
from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from labproof_reviewer.evidence.folder import judge_folder
from tests.verdicts.made_up import printed, sealed

TEXTS = st.lists(
    st.sampled_from(["ok", "ay", "FATAL", "\n", " ", "1", "0", "[", "]", ","]), max_size=5
).map("".join)
PATTERNS = ["^ok$", r"ok\b", r"\Aok", r"ok\Z", r"\A(?![\s\S]*FATAL)", r"ok\s*\Z", r"^\d$", "^$"]
ON_TEXT = [
    *(f'{op} "{v}"' for op in ("CONTAINS", "NOT_CONTAINS", "EQUALS") for v in ("ok", "FATAL", "1")),
    *(f'{op} "{pattern}"' for op in ("MATCHES", "NOT_MATCHES") for pattern in PATTERNS),
    *(f"{path}{op} 1" for op in ("LT", "LTE", "GT", "GTE") for path in ("", "$[*] ")),
    "$[*] NOT_MATCHES 0",
    *('EQUALS ""', "NOT_EMPTY", "EXISTS", "COUNT_GTE 2", "$ EQUALS 1", "$[*] NOT_CONTAINS 0"),
    r'CONTAINS "ok\nay"',
]
KINDS = {
    "run": (
        ["stdout", "stderr", "output"],
        ["exit_code EQUALS 0", "exit_code EQUALS 1", "exit_code LT 2", "timed_out EQUALS false"],
        {"stdout": TEXTS, "stderr": TEXTS, "exit_code": st.sampled_from([0, 0, 1, 127])},
    ),
    "get": (
        ["content"],
        ["file EXISTS", "exists EQUALS false"],
        {"content": TEXTS, "exists": st.just(True)},
    ),
    "http": (
        ["body"],
        ["status EQUALS 200", "status NOT_CONTAINS 5", "status LT 300"],
        {"body": TEXTS, "status_code": st.sampled_from([200, 500])},
    ),
}


@st.composite
def steps(draw):
    """A step, its evidence, and that evidence with a part lost as the executor would record it."""
    kind = draw(st.sampled_from(list(KINDS)))
    subjects, others, fields = KINDS[kind]
    on_text = st.tuples(st.sampled_from(subjects), st.sampled_from(ON_TEXT)).map(" ".join)
    assertions = draw(st.lists(on_text | on_text | st.sampled_from(others), min_size=1, max_size=2))
    whole = draw(st.fixed_dictionaries(fields))
    less = dict(whole)
    for name in draw(st.lists(st.sampled_from(list(whole)), unique=True, max_size=2)):
        if isinstance(whole[name], str) and draw(st.integers(0, 3)):
            less[name] = whole[name][: draw(st.integers(0, len(whole[name])))]
            less["truncated"] = [*less.get("truncated", ()), name]
        else:
            del less[name]
    lost = [{"status": "interrupted", "error": "lost"}, {"status": "skipped", "skipped": "off"}]
    less |= draw(st.sampled_from([{}] * 6 + lost))
    step = {kind: "http://127.0.0.1/", "assert": assertions, "required": draw(st.booleans())}
    return step, whole, less


def verdict_of(folder):
    return asyncio.run(judge_folder(folder)).verdict


def cut(assertion, whole, kept):
    less = whole | {"stdout": kept, "truncated": ["stdout"]}
    return [({"run": "x", "assert": assertion}, whole, less)]


@settings(max_examples=250)
@given(st.lists(steps(), min_size=1, max_size=2))
@example(cut(r'stdout MATCHES "\A(?![\s\S]*FATAL)"', printed("ok FATAL"), "ok"))
@example(cut('output MATCHES "^ok$"', printed("okay", stderr="1"), "ok"))
@example([({"run": "x", "assert": "stdout NOT_MATCHES a"}, printed(exit_code=127), {"stdout": ""})])
@example(cut("stdout LTE 1", printed("10"), "1"))
@example(cut("stdout NOT_MATCHES FATAL", printed("ok FATAL"), "ok"))
def test_evidence_that_was_recorded_with_a_part_lost(run):
    plan, whole, less = zip(*run, strict=True)
    with tempfile.TemporaryDirectory() as folder:
        before = verdict_of(sealed(Path(folder), {"steps": plan}, *whole))
        after = verdict_of(sealed(Path(folder), {"steps": plan}, *less))
    assert before == "PASS" or after != "PASS"


@settings(max_examples=80)
@given(
    st.sampled_from(["stdout", "stdout $[0]", r"stdout MATCHES \d+"]),
    st.sampled_from(["EQUALS", "CONTAINS", "NOT_CONTAINS", "NOT_MATCHES", "LT", "GTE"]),
    st.sampled_from(["10", "[10]", "ok 10"]),
    st.sampled_from(["1", "5", "10"]),
    st.integers(0, 5),
)
def test_a_value_that_was_captured_from_cut_output(source, operator, first, second, kept):
    capture = {"run": "x", "capture": {"v": source}}
    plan = {"steps": [capture, {"run": "y", "assert": f"stdout {operator} ${{{{ v }}}}"}]}
    less = printed(first[:kept], truncated=["stdout"])
    with tempfile.TemporaryDirectory() as folder:
        assert verdict_of(sealed(Path(folder), plan, less, printed(second))) == "INCONCLUSIVE"


@settings(max_examples=60)
@given(st.lists(steps(), min_size=1, max_size=2), st.data())
def test_a_file_that_is_removed_or_cut_after_the_seal(run, data):
    plan, whole, _ = zip(*run, strict=True)
    with tempfile.TemporaryDirectory() as name:
        folder = sealed(Path(name), {"steps": plan}, *whole)
        file = data.draw(st.sampled_from(sorted(folder.iterdir())))
        content, harm = file.read_bytes(), data.draw(st.sampled_from(["remove", "cut", "unlist"]))
        if harm == "cut":
            file.write_bytes(content[: data.draw(st.integers(0, len(content.rstrip()) - 1))])
        else:
            file.unlink()
        if harm == "unlist" and file.name != "seal.json":
            seal = json.loads((folder / "seal.json").read_text())
            del seal["files"][file.name]
            (folder / "seal.json").write_text(json.dumps(seal))
        assert verdict_of(folder) == "INCONCLUSIVE"
