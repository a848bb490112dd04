"""A virtual device's shell, which runs only the simulated programs."""

import asyncio
import re
from dataclasses import replace

from labproof_landscape.virtual.process import MAX_BYTES, Failure, Process
from labproof_landscape.virtual.programs import PROGRAMS
from labproof_landscape.virtual.syntax import EXPANSION, WORD_PART, Command, Script, parse

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_DEEPEST = 20


class _Exit(Exception):
    pass


class _Pipe(bytearray):
    def write(self, data: bytes) -> None:
        if len(self) + len(data) > MAX_BYTES:
            raise Failure("too much output for a virtual device")
        self.extend(data)


class Shell:
    def __init__(self, variables: dict[str, str], depth: int = 0) -> None:
        self._variables = {"?": "0", "HOME": "/root", "USER": "root", **variables}
        self._depth = depth
        self.exited = False

    async def run(self, source: str | Script, process: Process) -> int:
        try:
            if self._depth > _DEEPEST:
                raise Failure("commands are nested too deeply", 2)
            await self._script(parse(source) if isinstance(source, str) else source, process)
        except Failure as failure:
            process.err(f"sh: {failure}\n".encode(errors="replace"))
            self._variables["?"] = str(failure.code)
        except _Exit:
            self.exited = True
        return int(self._variables["?"])

    async def _subshell(self, source: str | Script, process: Process) -> int:
        return await Shell(self._variables, self._depth + 1).run(source, process)

    async def _script(self, script: Script, process: Process) -> None:
        for joint, pipeline in script:
            if joint != ("&&" if int(self._variables["?"]) else "||"):
                stdin = process.stdin
                for command in pipeline[:-1]:
                    pipe = _Pipe()
                    await self._command(command, replace(process, stdin=stdin, out=pipe.write))
                    stdin = bytes(pipe)
                code = await self._command(pipeline[-1], replace(process, stdin=stdin))
                self._variables["?"] = str(code)
                await asyncio.sleep(0)

    async def _command(self, command: Command, process: Process) -> int:
        name = "sh"
        try:
            for operator, target in command.redirections:
                process = _redirect(process, operator, await self._expand(target, process))
            if command.group is not None:
                return await self._subshell(command.group, process)
            if not (words := await self._words(command.words, process)):
                return 0
            name = words[0]
            return await self._call(words, process)
        except (Failure, ValueError, IndexError) as error:
            known = error if isinstance(error, Failure) else Failure("unusable arguments", 2)
            process.err(f"{name}: {known}\n".encode(errors="replace"))
            return known.code

    async def _call(self, words: list[str], process: Process) -> int:
        match words:
            case ["exit", *code]:
                self._variables["?"] = str(int(code[0]) % 256) if code else self._variables["?"]
                raise _Exit
            case ["eval", *text] | ["sh" | "bash", "-c", *text]:
                return await self._subshell(" ".join(text), process)
            case ["sudo", *rest] if rest:
                return await self._call(rest, process)
            case ["!", *rest] if rest:
                return int(not await self._call(rest, process))
            case [name, *arguments] if name in PROGRAMS:
                return await PROGRAMS[name](process, arguments) or 0
        raise Failure(f"not found; this virtual device has {', '.join(sorted(PROGRAMS))}", 127)

    async def _words(self, written: list[str], process: Process) -> list[str]:
        words: list[str] = []
        for word in written:
            text = await self._expand(word, process)
            if not words and _ASSIGNMENT.match(word):
                name, _, self._variables[name] = text.partition("=")
            else:
                words += text.split() if EXPANSION.fullmatch(word) and word[0] == "$" else [text]
        return words

    async def _expand(self, word: str, process: Process) -> str:
        text = ""
        for part in WORD_PART.findall(word):
            if part[0] == "'":
                text += part[1:-1]
            elif part[0] == "\\":
                text += part[1].strip("\n")
            else:
                text += await self._substitute(part[1:-1] if part[0] == '"' else part, process)
        return text

    async def _substitute(self, text: str, process: Process) -> str:
        result, at = "", 0
        for match in EXPANSION.finditer(text):
            result += text[at : match.start()] + await self._value(match[0], process)
            at = match.end()
        if len(result) > MAX_BYTES:
            raise Failure("the word is too long")
        return result + text[at:]

    async def _value(self, expansion: str, process: Process) -> str:
        if expansion[0] == "\\":
            return expansion[1].strip("\n")
        if expansion.startswith("$("):
            pipe = _Pipe()
            await self._subshell(expansion[2:-1], replace(process, out=pipe.write))
            return pipe.decode(errors="surrogateescape").rstrip("\n")
        return self._variables.get(expansion[1:].strip("{}"), "")


def _redirect(process: Process, operator: str, path: str) -> Process:
    if operator == "<":
        return replace(process, stdin=process.read(path))
    if "&" in operator:
        sink = process.out if operator.endswith("1") else process.err
    else:
        sink = process.writer(path, append=operator.endswith(">>"))
    return replace(process, err=sink) if operator[0] == "2" else replace(process, out=sink)
