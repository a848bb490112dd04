"""The everyday programs of a virtual device, each with its most used options."""

import asyncio
import operator
import re
import time
from functools import partial

from labproof_landscape.virtual.ip import ip
from labproof_landscape.virtual.machine import KERNEL
from labproof_landscape.virtual.ping import ping
from labproof_landscape.virtual.process import Failure, Process, Program, absolute

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}
_COMPARISONS = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


def _options(arguments: list[str], known: str) -> tuple[str, list[str]]:
    flags = "".join(word[1:] for word in arguments if word[0:1] == "-" and word != "--")
    if unknown := set(flags) - set(known):
        raise Failure(f"a virtual device does not know the option -{min(unknown)}", 2)
    return flags, [word for word in arguments if word[0:1] != "-"]


def _input(process: Process, paths: list[str]) -> bytes:
    return b"".join(map(process.read, paths)) if paths else process.stdin


def _lines(process: Process, paths: list[str]) -> list[str]:
    return _input(process, paths).decode(errors="surrogateescape").splitlines()


def _unescape(text: str) -> bytes:
    def one(match: re.Match[bytes]) -> bytes:
        code = match[1].decode()
        return _ESCAPES[code].encode() if code in _ESCAPES else bytes([int(code, 8) % 256])

    return re.sub(rb"\\(0?[0-7]{1,3}|[ntr\\])", one, text.encode(errors="surrogateescape"))


async def _constant(code: int, process: Process, arguments: list[str]) -> int:
    return code


async def _echo(process: Process, arguments: list[str]) -> None:
    if arguments[:1] == ["-n"]:
        process.out(" ".join(arguments[1:]).encode(errors="surrogateescape"))
    else:
        process.print(" ".join(arguments))


async def _printf(process: Process, arguments: list[str]) -> None:
    values = iter(arguments[1:])

    def fill(match: re.Match[bytes]) -> bytes:
        value = "%" if match[0] == b"%%" else next(values, "")
        return _unescape(value) if match[0] == b"%b" else value.encode(errors="surrogateescape")

    process.out(re.sub(rb"%[sbd%]", fill, _unescape(arguments[0])))


async def _cat(process: Process, arguments: list[str]) -> None:
    process.out(_input(process, _options(arguments, "")[1]))


async def _touch(process: Process, arguments: list[str]) -> None:
    for path in arguments:
        process.writer(path, append=True)


async def _rm(process: Process, arguments: list[str]) -> None:
    flags, paths = _options(arguments, "rf")
    for path in paths:
        if process.machine.files.pop(absolute(path), None) is None and "f" not in flags:
            raise Failure(f"{path}: No such file or directory")


async def _ls(process: Process, arguments: list[str]) -> None:
    folder = absolute([*_options(arguments, "a1")[1], "."][0]).rstrip("/") + "/"
    inside = (
        path.removeprefix(folder) for path in process.machine.files if path.startswith(folder)
    )
    process.print(*sorted({path.partition("/")[0] for path in inside}))


async def _grep(process: Process, arguments: list[str]) -> int:
    flags, (pattern, *paths) = _options(arguments, "qivcEF")
    try:
        text = re.escape(pattern) if "F" in flags else pattern
        wanted = re.compile(text, re.IGNORECASE if "i" in flags else 0)
    except re.error as error:
        raise Failure(str(error), 2) from None
    lines = [line for line in _lines(process, paths) if bool(wanted.search(line)) != ("v" in flags)]
    if "q" not in flags:
        process.print(*([str(len(lines))] if "c" in flags else lines))
    return 0 if lines else 1


async def _clip(from_end: bool, process: Process, arguments: list[str]) -> None:
    counts = [word.lstrip("-n") for word in arguments if re.fullmatch(r"-?n?\d+", word)]
    count = int(counts[0]) if counts else 10
    lines = _lines(process, [word for word in arguments if not re.fullmatch(r"-?n?\d*", word)])
    process.print(*(lines[max(0, len(lines) - count) :] if from_end else lines[:count]))


async def _wc(process: Process, arguments: list[str]) -> None:
    flags, paths = _options(arguments, "lc")
    data = _input(process, paths)
    process.print(str(len(data) if flags == "c" else data.count(b"\n")))


async def _test(process: Process, arguments: list[str]) -> int:
    match arguments[:-1] if arguments[-1:] == ["]"] else arguments:
        case ["!", *rest]:
            return int(not await _test(process, rest))
        case ["-e" | "-f", path]:
            return int(absolute(path) not in process.machine.files)
        case ["-h", _]:  # It has no links.
            return 1
        case ["-n" | "-z" as flag, text]:
            return int(bool(text) != (flag == "-n"))
        case [left, "=" | "!=" as sign, right]:
            return int((left == right) != (sign == "="))
        case [left, sign, right] if sign in _COMPARISONS:
            return int(not _COMPARISONS[sign](int(left), int(right)))
    raise Failure("a virtual device does not know this test", 2)


async def _sleep(process: Process, arguments: list[str]) -> None:
    await asyncio.sleep(float(arguments[0]))


async def _kill(process: Process, arguments: list[str]) -> None:
    if (task := process.machine.processes.get(abs(int(arguments[-1])))) is None:
        raise Failure("No such process")
    task.cancel()


async def _reboot(process: Process, arguments: list[str]) -> None:
    asyncio.get_running_loop().call_later(0.05, process.machine.reboot)


async def _uname(process: Process, arguments: list[str]) -> None:
    facts = {"s": "Linux", "n": process.machine.name, "r": KERNEL, "m": "virtual"}
    flags = _options(arguments, "asnrm")[0] or "s"
    process.print(" ".join(fact for flag, fact in facts.items() if flag in flags or "a" in flags))


async def _hostname(process: Process, arguments: list[str]) -> None:
    process.print(process.machine.name)


async def _whoami(process: Process, arguments: list[str]) -> None:
    process.print("root")


async def _uptime(process: Process, arguments: list[str]) -> None:
    process.print(f"up {time.monotonic() - process.machine.booted_at:.0f} seconds")


async def _dmesg(process: Process, arguments: list[str]) -> None:
    process.print(*process.machine.kernel_log())


PROGRAMS: dict[str, Program] = {
    "[": _test,
    "cat": _cat,
    "chmod": partial(_constant, 0),
    "dmesg": _dmesg,
    "echo": _echo,
    "false": partial(_constant, 1),
    "grep": _grep,
    "head": partial(_clip, False),
    "hostname": _hostname,
    "ip": ip,
    "kill": _kill,
    "ls": _ls,
    "ping": ping,
    "printf": _printf,
    "reboot": _reboot,
    "rm": _rm,
    "sleep": _sleep,
    "tail": partial(_clip, True),
    "test": _test,
    "touch": _touch,
    "true": partial(_constant, 0),
    "uname": _uname,
    "uptime": _uptime,
    "wc": _wc,
    "whoami": _whoami,
}
