"""Sections that the model lacks.

They are named so that, in a file with no indentation, their commands are not taken for those of
the section before them.
"""

from ..grammar import GLOBAL, Cursor, Mode, Section, UnknownSettingError

_UNMODELLED = Mode()


@GLOBAL.command(
    "(?:(?:ipv6 )?router(?! ospf6?(?: [0-9]+)?(?: vrf [^ ]+)?$)"
    "|class-map|policy-map|key chain|track|ip sla|object-group|pbr-map"
    "|crypto (?:map|ikev2|keyring)|mlag configuration|ip dhcp pool)(?: .+)?"
)
def unmodelled_section(at: Cursor) -> Section:
    return Section(_UNMODELLED, [at.new()], is_doubtful=True)


@GLOBAL.command("router eigrp .+")
def _eigrp(at: Cursor) -> Section:
    at.settings.system["runs_eigrp"] = True
    return unmodelled_section(at)


@_UNMODELLED.command(
    "(?:no )?(?:neighbor|network|redistribute|aggregate-address|maximum-paths|distance"
    "|default-information)(?: .+)?"
)
def _not_the_enclosing_routers(at: Cursor) -> None:
    raise UnknownSettingError
