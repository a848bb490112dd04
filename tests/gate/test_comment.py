from markdown_it import MarkdownIt

from labproof.gates import Coverage, Summary, TaskSummary, comment_marker
from labproof_gate.comment import MAX_BYTES, as_comment

REVIEW = "<!-- netviz-review: netviz -->\n\n### The review\n"


def task(name, verdict="FAIL", words="it broke"):
    said = {"why": words, "reason": words, "problems": (words,) * 50}
    return TaskSummary(id=f"run-{hash(name)}", kind="plan", name=name, verdict=verdict, **said)


def summary(plans=(), devices=(), reason="it broke"):
    empty = dict.fromkeys(("stop", "review", "review_id")) | {"applied": False}
    lists = {"plans": plans, "devices": devices, "campaigns": (), "uncovered": (), "remarks": ()}
    return Summary(gate_id="g", verdict="FAIL", reason=reason, **empty, **lists)


def test_it_has_one_marker_and_the_review():
    comment = as_comment("north", summary(), REVIEW)
    assert comment.startswith(comment_marker("north") + "\n")
    assert comment.count("<!--") == 1 and comment.endswith("### The review\n")


def test_what_a_device_printed_is_only_text():
    words = "| x\n/merge\n<img src=x> [link](https://example.com) @everyone `"
    devices = [Coverage(device=words, action="update", status="uncovered", detail=words)]
    comment = as_comment(words, summary([task(words, words=words)], devices, words), "")
    html = MarkdownIt("gfm-like").render(comment)
    assert not any(live in html for live in ("<img", "<a ", "@everyone", "\n/merge"))
    assert html.count("<td") == 4


def test_a_huge_gate_fits_beside_the_largest_review_and_keeps_its_failure():
    plans = [task(f"plan-{n}", "PASS", "é*" * 500) for n in range(1000)]
    plans.append(task("the-culprit"))
    devices = [Coverage(device=f"d{n}", action="update", status="uncovered") for n in range(5000)]
    comment = as_comment("labproof", summary(plans, devices), REVIEW + "x" * 59_900)
    assert len(comment.encode()) <= MAX_BYTES
    assert "the-culprit" in comment and "5,000 changed devices" in comment
