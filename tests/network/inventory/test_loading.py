import pytest

from labproof.errors import InputError
from labproof_network.inventory import (
    MAX_FILE_BYTES,
    ParseCache,
    blob_id,
    folder_tree,
    load,
    memory_tree,
)
from labproof_reviewer.network.config import Grading
from labproof_reviewer.network.validation import validate
from tests.network.inventory.builder import document, findings_of, inventory_of, port, text_of
from tests.network.rules.cases import host, ip, link, pair, panel

HOST = text_of(host("h"))


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def recording(files, reads):
    tree = memory_tree(files)
    return tree._replace(read=lambda paths: (reads.extend(paths), tree.read(paths))[1])


@pytest.mark.parametrize(
    ("reference", "namespace", "found"),
    [
        ("h", "a/b", "a/b/h"),
        ("h", "a/c/d", "a/h"),
        ("h", "z", None),
        ("only", "z", "a/b/only"),
        ("b/h", "a", "a/b/h"),
        ("a/h", "z", "a/h"),
        ("b/h", "a/c", None),
    ],
)
def test_a_name_is_resolved_outwards(reference, namespace, found):
    files = {"a/x.yaml": HOST, "a/b/x.yaml": text_of(host("h"), host("only"))}
    element = inventory_of(files=files).resolve(reference, namespace)
    assert (element and element.name) == found


def test_an_ambiguous_name_lists_its_candidates():
    files = {"a/x.yaml": HOST, "b/x.yaml": HOST, "c.yaml": text_of(host(), link(b="h:e"))}
    [finding] = (f for f in findings_of(files=files) if f.rule == "E001")
    assert "ambiguous ('a/h', 'b/h'" in finding.message


def test_the_first_of_two_elements_with_one_name_wins():
    inventory = inventory_of(files={"b.yaml": text_of(document("user", "h")), "a.yaml": HOST})
    assert inventory.elements["h"].kind == "server"
    assert [(error.alias, error.place.file) for error in inventory.errors] == [
        ("NV-N002", "b.yaml")
    ]


def test_only_visible_yaml_files_are_read(tmp_path):
    names = ["a/x.YML", "b/x.yaml", "b/x.txt", "_draft/x.yaml", "b/_x.yaml", ".git/x.yaml"]
    inventory = load(folder_tree(write(tmp_path, dict.fromkeys(names, HOST))))
    assert inventory.files == ["a/x.YML", "b/x.yaml"]
    skipped = dict.fromkeys(["b/x.txt", "_draft/x.yaml", "b/_x.yaml"], blob_id(HOST.encode()))
    assert inventory.tree.skipped() == skipped


@pytest.mark.parametrize(
    ("patterns", "ignored"),
    [
        ({"": "x.yaml"}, ["a/b/x.yaml", "a/x.yaml", "x.yaml"]),
        ({"": "# x.yaml\r\n/x.yaml\r\n"}, ["x.yaml"]),
        ({"": "b/"}, ["a/b/x.yaml"]),
        ({"": "x.yaml/"}, []),
        ({"": "a/*.yaml"}, ["a/x.yaml"]),
        ({"": "a/**\n!a/x.yaml"}, ["a/b/x.yaml"]),
        ({"": "a\n!a/x.yaml"}, ["a/b/x.yaml", "a/x.yaml"]),
        ({"": "**/b/?.yaml"}, ["a/b/x.yaml"]),
        ({"": "*.yaml", "a/b/": "!x.yaml"}, ["a/x.yaml", "x.yaml"]),
    ],
)
def test_netvizignore_follows_git(patterns, ignored):
    files = dict.fromkeys(["x.yaml", "a/x.yaml", "a/b/x.yaml"], HOST)
    files |= {f"{folder}.netvizignore": text for folder, text in patterns.items()}
    inventory = inventory_of(files=files)
    assert inventory.ignored == ignored
    assert len(inventory.elements) == 3 - len(ignored)


def test_links_are_followed_unless_they_leave_loop_or_dangle(tmp_path):
    write(tmp_path, {"secret.yaml": HOST, "net/_shared/x.yaml": HOST, "net/real/x.yaml": HOST})
    root = write(tmp_path / "net", {".netvizignore": "skipped"})
    links = {"fine": "_shared", "again": "real", "real/up": "..", "skipped": ".."}
    for name, target in {**links, "out.yaml": "../secret.yaml", "lost.yaml": "gone"}.items():
        (root / name).symlink_to(target)
    inventory = load(folder_tree(root))
    assert list(inventory.elements) == ["fine/h", "real/h"]
    assert sorted(e.place.file for e in inventory.errors) == [
        "again",
        "lost.yaml",
        "out.yaml",
        "real/up",
    ]


def test_one_file_is_an_inventory_whatever_its_name(tmp_path):
    write(tmp_path, {"_one.yaml": HOST, "other.yaml": "broken: [", "notes.txt": ""})
    assert list(load(folder_tree(tmp_path / "_one.yaml")).elements) == ["h"]
    with pytest.raises(InputError, match="neither a folder nor"):
        folder_tree(tmp_path / "notes.txt")


def test_a_large_file_is_read_whole_and_an_oversize_one_is_refused(tmp_path):
    write(
        tmp_path, {"large.yaml": "#" * 200_000 + "\n" + HOST, "z.yaml": "#" * (MAX_FILE_BYTES + 1)}
    )
    inventory = load(folder_tree(tmp_path))
    assert list(inventory.elements) == ["h"]
    assert [error.message for error in inventory.errors] == [
        "the file is over the limit of 16 MiB; split it"
    ]


def test_a_content_id_is_the_one_that_git_gives():
    assert blob_id(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_a_blob_is_read_once_for_every_side_and_every_path():
    cache, reads = ParseCache(), []
    base = load(recording({"a/x.yaml": HOST, "b/x.yaml": HOST}, reads), cache)
    head = load(recording({"moved/x.yaml": HOST, "new.yaml": text_of(host())}, reads), cache)
    assert reads == ["b/x.yaml", "new.yaml"]
    assert head.elements["moved/h"].spec is base.elements["a/h"].spec


def test_a_position_is_found_once_for_every_side():
    cache, reads = ParseCache(), []
    for _ in range(2):
        inventory = load(recording({"x.yaml": HOST}, reads), cache)
        assert inventory.position(inventory.elements["h"].place("metadata", "name")) == (4, 9)
    assert reads == ["x.yaml", "x.yaml"]


def test_the_cache_forgets_what_was_used_longest_ago():
    cache = ParseCache(max_files=2)
    for text in ("# a", "# b", "# a", "# c"):
        load(memory_tree({"x.yaml": text}), cache)
    assert [blob_id(text) in cache for text in (b"# a", b"# b", b"# c")] == [True, False, True]


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text + "  colour: red\n",
        lambda text: text + "\tcolour: red\n",
        lambda text: text.replace("spec:", "<<<<<<< HEAD\nspec:"),
    ],
)
def test_a_rejected_document_causes_no_other_finding(index, damage):
    texts = [text_of(written) for written in pair(ip("10.0.0.1/24"), ip("10.0.0.2/24"))]
    texts[index] = damage(texts[index])
    findings = findings_of(files={f"{n}.yaml": text for n, text in enumerate(texts)})
    assert [(f.rule, f.place.file) for f in findings] == [("load", f"{index}.yaml")]


def test_a_rejected_document_hides_no_unrelated_finding():
    inventory = inventory_of(*pair(colour="red"), host("lonely", port("e", enabled=False)))
    validation = validate(inventory, Grading())
    assert [f.element for f in validation.findings if f.rule == "W103"] == ["lonely"]
    assert [f.element for f in validation.echoes if f.rule == "W103"] == ["a", "b"]


def test_a_rejected_document_keeps_its_name_from_a_namesake_elsewhere():
    files = {"site/x.yaml": text_of(host("h", colour="red")), "x.yaml": HOST}
    inventory = inventory_of(files=files)
    assert inventory.rejected == {"site/h"}
    assert inventory.resolve("h", "site") is None


def test_a_run_is_followed_through_a_cross_wired_panel():
    documents = panel(link(b="p:front/1"), link("p:rear/2", "b:e", "c2"))
    documents[2]["spec"]["couplers"] = {1: 2, 2: 1}
    [run] = inventory_of(*documents).runs
    assert (run.a.label, run.b.label, [c.name for c in run.cables]) == ("a:e", "b:e", ["c", "c2"])
