"""Mutates configurations, and checks what must hold for any text.

`python -m tests.network.sources.fuzzing [ROUNDS [FILE...]]` runs a long campaign.
"""

import random
import sys
from pathlib import Path

from labproof_network.sources.configs.dialects import DIALECTS
from labproof_network.sources.configs.parser import Parser
from labproof_network.sources.configs.snapshot import read_snapshot
from labproof_network.sources.configs.text import command_lines, decode_configuration
from labproof_network.sources.labels import UNSUPPORTED
from labproof_network.sources.output import loaded
from labproof_reviewer.network.config import Grading
from labproof_reviewer.network.validation import validate
from tests.network.sources.networks import CORE, EDGE, LEAF

# Every command that the tests by example use is also a seed.
EXAMPLES = Path(__file__).with_name("test_commands.py").read_text().replace("\\n", "\n")
SPARE_LINES = [line.removeprefix(" " * 8) for line in EXAMPLES.split("\n") if "(" not in line]
ODD_WORDS = [
    *("0", "-1", "4095", "99999999999", "²", "٣", "no", "any", "é", "\x00", "\x1b[K", "::", "/"),
    *("0.0.0.0", "255.0.255.0", "10.0.0.1/33", "fe80::1", "2001:db8::1/64", "fe80::1%a", "(", "*"),
    *("Vlan0", "Gi0/0.1", "Po1", "Vlan1.1", "lo", "default", "1-", "x" * 300, "a#b", "^C", "host"),
]
MARKER = "zzmarker"


def mutated(rng, seeds):
    lines = rng.choice(seeds).split("\n")
    for _ in range(rng.randint(1, 12)):
        at, other = rng.randrange(len(lines)), rng.choice(seeds).split("\n")
        words = lines[at].split(" ")
        spot = rng.randrange(len(words))
        match rng.randrange(8):
            case 0:
                source = rng.choice([other, SPARE_LINES, SPARE_LINES])
                start = rng.randrange(len(source))
                lines[at:at] = source[start : start + rng.randint(1, 10)]
            case 1:
                lines[at] = ""
            case 2:
                lines[at] = " " * rng.randrange(4) + lines[at].strip()
            case 3:
                lines.insert(rng.randrange(len(lines)), lines[at].replace(words[-1], "", spot % 2))
            case 4:
                lines.insert(at + 1, " " * (not words[0]) + "no " + lines[at].strip())
            case 5:
                lines[at] = " ".join(words[:spot])
            case kind:
                words[spot] = rng.choice(ODD_WORDS if kind == 6 else rng.choice(other).split(" "))
                lines[at] = " ".join(words)
    return "\n".join(lines)


def check(seed, seeds=(EDGE, CORE, LEAF)):
    rng = random.Random(seed)
    texts = {f"configs/r{n}": mutated(rng, seeds) for n in range(2)}
    # A command that nobody knows, wherever it stands, is listed or lies in a harmless section.
    marked = texts["configs/r0"].split("\n")
    marked.insert(rng.randrange(len(marked)), " " * rng.randrange(3) + MARKER)
    texts["configs/r0"] = "\n".join(marked)
    files = {path: text.encode() for path, text in texts.items()} | {"configs/r2": EDGE.encode()}
    imported = read_snapshot(files)
    if imported.problems:
        assert all("is not UTF" in each.problem for each in imported.problems)
        return
    inventory = loaded(imported)
    again = read_snapshot(files)
    assert [each.document() for each in imported.drafts] == [d.document() for d in again.drafts]
    validate(inventory, Grading())
    for draft in imported.drafts[:2]:
        platform = draft.spec["configuration"]["platform"]
        assert (platform in DIALECTS) != (UNSUPPORTED in draft.metadata.get("labels", ()))
    if "labels" in (first := imported.drafts[0]).metadata:
        return
    lines = command_lines(decode_configuration(files["configs/r0"], "r0"))
    parser = Parser(DIALECTS[first.spec["configuration"]["platform"]], {})
    parser.run(lines)
    fates = {outcome.line.number: outcome.fate for outcome in parser.outcomes}
    assert all(n in fates or text.startswith(("exit", "end", "quit")) for n, _, text in lines)
    said = {entry.line for entry in first.not_understood}
    assert all(fates[number] != "read" for number, _, text in lines if text == MARKER)
    if "undone" not in fates.values():
        assert {number for number, fate in fates.items() if fate == "listed"} <= said


if __name__ == "__main__":
    rounds, *files = sys.argv[1:] or ["20000"]
    seeds = [EDGE, CORE, LEAF, *(Path(file).read_text(errors="ignore") for file in files)]
    for seed in range(int(rounds)):
        try:
            check(seed, seeds)
        except Exception as error:
            error.add_note(f"with the seed {seed}")
            raise
    print(f"{rounds} rounds found nothing")
