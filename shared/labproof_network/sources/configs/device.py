"""One configuration as one device. Whatever the text, the result loads."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from labproof_network.inventory.documents import read_spec
from labproof_network.inventory.places import stated_at
from labproof_network.inventory.schema.formats import LABPROOF
from labproof_network.inventory.schema.reading import InvalidError

from ..drafts import Draft, Stated, Text, as_name, bare
from ..labels import UNKNOWN_PLATFORM, UNSUPPORTED
from ..secrets import mask
from .dialects import DIALECTS, detect_platform, nearest_platform
from .listing import Masks, fingerprint, frr_conf, not_understood
from .parser import Fate, Parser
from .spec import build_spec
from .text import Line, command_lines

_MAX_RUNS = 12
_NAMED_BY_FOLDER = ("frr", "config", "running-config", "startup-config", "show_running-config")


def read_configuration(
    file: str, text: str, platform: str | None = None, interfaces: Iterable[str] = ()
) -> Draft:
    """`interfaces` exist even if the text does not name them, as cabled ports do."""
    lines = command_lines(text)
    commands = "".join(f"{line.text}\n" for line in lines)
    is_frr_conf = PurePosixPath(file).name == "frr.conf"
    known = platform or ("frr" if is_frr_conf else detect_platform(text, commands))
    platform = known or nearest_platform(commands) or UNKNOWN_PLATFORM
    if platform not in DIALECTS:
        return _unsupported(file, platform, commands)
    if (draft := _read(file, lines, platform, list(interfaces))) is None:
        return _unsupported(file, platform, commands)
    if not known:
        entry = Text(f"nothing says whose configuration this is, so it is read as {platform}", 1)
        draft.spec["configuration"]["not_understood"].insert(0, entry)
    return draft


def name_from_path(file: str) -> str:
    path = PurePosixPath(file)
    name = path.stem if path.suffix in (".cfg", ".conf", ".config", ".txt", ".log") else path.name
    return as_name(path.parent.name or name if name in _NAMED_BY_FOLDER else name)


def _read(file: str, lines: list[Line], platform: str, interfaces: list[str]) -> Draft | None:
    """The schema judges the values. A line that gave a wrong one is listed, and all read again."""
    overruled: dict[int, Fate] = {}
    for _ in range(_MAX_RUNS):
        before, parser = len(overruled), Parser(DIALECTS[platform], overruled)
        parser.run(lines)
        if len(overruled) > before:
            continue
        for name in interfaces:
            parser.settings.interface(name, None)
        system = parser.settings.system
        name = as_name(system.get("hostname", ""), name_from_path(file))
        if system.get("hostname", name) != name:
            parser.settings.doubt(system.line_of("hostname"), f"the device is called {name}")
        kind, spec = build_spec(parser.settings)
        draft = Draft(file, kind, {"name": name}, spec, system.line_of("hostname"))
        if wrong := _wrong_lines(draft):
            overruled.update(dict.fromkeys(wrong, "listed"))
            continue
        masks = Masks(parser.outcomes)
        spec["configuration"] = Stated(
            platform=platform,
            not_understood=list(not_understood(parser, masks, spec)),
            frr_conf=frr_conf(parser.outcomes, masks) if platform == "frr" else None,
        )
        return draft
    return None


def _wrong_lines(draft: Draft) -> set[int]:
    try:
        read_spec(draft.kind, draft.name, bare(draft.spec), LABPROOF)
    except InvalidError as error:
        lines = draft.lines()
        return {stated_at(lines, fault.path).line or 1 for fault in error.faults}
    return set()


def _unsupported(file: str, platform: str, commands: str) -> Draft:
    """A stand-in that reports any edit. Its fingerprint covers no word that may be a secret."""
    platform = as_name(platform)
    what = (
        "an unrecognised file" if platform == UNKNOWN_PLATFORM else f"this {platform} configuration"
    )
    shown = "\n".join(map(mask, commands.replace(";", " ").splitlines()))
    entry = Text(f"unsupported: no line of {what} is analysed (#{fingerprint(shown)})", 1, commands)
    spec = {
        "interfaces": [{"name": "unknown", "type": "ethernet", "enabled": False}],
        "configuration": {"platform": platform, "not_understood": [entry]},
    }
    return Draft(
        file, "router", {"name": name_from_path(file), "labels": {UNSUPPORTED: platform}}, spec
    )
