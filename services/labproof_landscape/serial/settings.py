"""What a Landscape says of a device's console, with its patterns ready for matching."""

import re
from typing import Annotated, NamedTuple, Self

from pydantic import Field

from labproof.errors import InputError
from labproof_landscape.declaration.entries import Entry
from labproof_landscape.declaration.fields import Declared
from labproof_landscape.serial.noise import Pattern, timed_pattern

_AT_THE_END = rb"(?:%s)[ \t]*\Z"
# Not U-Boot's first line, which its `version` command prints too.
_BOOT_BANNER = r"U-Boot [ST]PL \d|\nDRAM: |Hit any key to stop|Linux version \d|Booting Linux"
# The last choice is a tick of the countdown, for a port that appeared too late for the words.
_AUTOBOOT = r"(?i)(stop|abort|interrupt) autoboot|autoboot(ing)? in \d|\x08\x08\x08 ?[1-9]"


class _UBootFields(Declared):
    prompt: re.Pattern[str] = re.compile(r"[>#] ")
    autoboot: re.Pattern[str] = re.compile(_AUTOBOOT)
    interrupt: str = " "


class _Fields(Declared):
    prompt: re.Pattern[str] = re.compile(r"[#$>%]")
    char_delay: Annotated[float, Field(ge=0, le=1)] = 0
    boot_banner: re.Pattern[str] = re.compile(_BOOT_BANNER)
    uboot: _UBootFields = _UBootFields()


class ConsoleSettings(NamedTuple):
    prompt: Pattern
    char_delay: float
    boot_banner: Pattern
    uboot_prompt: Pattern
    autoboot: Pattern
    interrupt: bytes

    @classmethod
    def of(cls, device: Entry) -> Self:
        fields = device.parse(_Fields)

        def compiled(key: str, pattern: re.Pattern[str], within: bytes = b"%s") -> Pattern:
            try:
                return timed_pattern(pattern, within)
            except InputError as error:
                raise device[key].error(f"{key}: {error}") from None

        return cls(
            prompt=compiled("prompt", fields.prompt, _AT_THE_END),
            char_delay=fields.char_delay,
            boot_banner=compiled("bootBanner", fields.boot_banner),
            uboot_prompt=compiled("uboot", fields.uboot.prompt, _AT_THE_END),
            autoboot=compiled("uboot", fields.uboot.autoboot),
            interrupt=fields.uboot.interrupt.encode(),
        )
