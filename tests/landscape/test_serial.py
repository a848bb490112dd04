import asyncio
import os
import re
import termios
import tty
from contextlib import asynccontextmanager, closing

import pytest

from labproof.errors import InputError
from labproof.tasks import background
from labproof_landscape import DeviceError, DeviceTimeoutError, load_landscape
from tests.landscape.hardware import KERNEL_LINE, LOGIN, PASSWORD, ser2net
from tests.support.sshd import write_lab
from tests.support.waiting import eventually

ACCEPTERS = {"raw": "tcp", "telnet": "telnet,tcp", "rfc2217": "telnet(rfc2217),tcp"}
ALL_BYTES = bytes(range(256)) + b"\r\0\r\n\xff\xff"


@pytest.fixture
def serial(load, board):
    return load(board.device()).device("board").serial


def behind(load, port, **settings):
    service = {"serviceType": "network/tcpserial", "name": "con", "host": "127.0.0.1"}
    entry = {
        "deviceType": "serial/console",
        "credentials": [LOGIN],
        "features": {"serial": "con: 1"},
    }
    return load(entry, services=[service | {"ports": {1: port}} | settings]).devices[0].serial


async def test_it_logs_in_and_runs_commands_with_their_exit_codes(serial):
    result = await serial.run_cmd("echo one; echo two >&2; exit 3")
    assert (result.text, result.exit_code) == ("one\ntwo\n", 3)
    assert (await serial.run_cmd("cat; printf 'no newline'")).text == "no newline"
    script = 'for word in \'a!b\' "é\\\\"; do\n\techo "$word"  # why not\ndone'
    assert (await serial.run_cmd(script)).text == "a!b\né\\\n"


async def test_a_wrong_password_is_an_error(load, board):
    serial = load(board.device(credentials=[LOGIN | {"password": "wrong"}])).device("board").serial
    with pytest.raises(DeviceError, match="refuses the credential console"):
        await serial.login()


async def test_a_timeout_interrupts_the_command(serial):
    await serial.login()
    with pytest.raises(DeviceTimeoutError):
        await serial.run_cmd("sleep 60", timeout=0.5)
    assert (await serial.run_cmd("echo free", timeout=20)).text == "free\n"


async def test_a_kernel_line_in_the_middle_of_a_prompt(serial, board):
    board.cut_into = (b"login: ", b"Password: ", b"board# ", b"hello")
    result = await serial.run_cmd("echo hel''lo", timeout=20)
    assert (result.text, result.exit_code) == ("hello\n", 0)
    assert result.stderr == KERNEL_LINE.replace(b"\r", b"")
    assert b"log" + KERNEL_LINE + b"in: " in await serial.log()


async def test_a_console_that_the_kernel_never_leaves_quiet(serial, board):
    async def chatter():
        while True:
            board.print(KERNEL_LINE)
            await asyncio.sleep(0.05)

    await serial.login()
    await serial.close()
    async with background(chatter()):
        assert (await serial.run_cmd("echo heard", timeout=30)).text == "heard\n"


@pytest.mark.parametrize("length", [200, 5000])
async def test_a_long_command_whose_echo_wraps(serial, length):
    text = ("0123456789 abcdefghi" * 250)[:length]
    assert (await serial.run_cmd(f'echo "{text}"')).text == text + "\n"


async def test_a_slow_uart_that_drops_fast_input(serial, board):
    board.byte_seconds = 0.001
    result = await serial.run_cmd("echo the quick brown fox")
    assert (result.text, result.exit_code) == ("the quick brown fox\n", 0)
    assert board.dropped


async def test_a_shell_that_does_not_echo(serial):
    await serial.login()
    await serial.write("stty -echo; echo re''ady\r")
    await serial.expect("ready")
    assert (await serial.run_cmd("echo blind")).text == "blind\n"


async def test_expect_reads_on_from_the_last_match(serial, board):
    await serial.lease_began()
    board.print(b"U-Boot 2024.01\r\nfirst [y/N] second")
    assert (await serial.expect(re.compile(r"U-Boot \d+"))).endswith(b"U-Boot 2024")
    assert await serial.expect("[y/N]") == b".01\r\nfirst [y/N]"
    with pytest.raises(DeviceTimeoutError, match=r"waiting for 'first'.*it last printed"):
        await serial.expect("first", timeout=0.1)


@pytest.mark.parametrize("padding", [0, 13, 30])
async def test_expect_never_matches_the_echo_of_what_was_sent(serial, board, padding):
    await serial.login()
    board.cut_into = (b"FLASH_OK",)
    await serial.write(f"false {'x' * padding} && echo FLASH_OK\r")
    with pytest.raises(DeviceTimeoutError):
        await serial.expect("FLASH_OK", timeout=0.3)
    assert b"FLASH_OK" not in await serial.expect("board#")
    await serial.write(f"true {'x' * padding} && echo FLASH_OK\r")
    assert b"true" not in await serial.expect("FLASH_OK")


async def test_a_line_typed_ahead_is_echoed_twice_and_matches_neither_time(serial, tmp_path):
    await serial.login()
    await serial.write("echo wait''ing; until [ -e go ]; do sleep 0.05; done\r")
    await serial.expect("waiting")
    await serial.write("false && echo FLASH_OK\r")
    (tmp_path / "go").touch()
    await serial.expect("board#")
    await eventually(lambda: serial.console.raw(0).count(b"FLASH_OK") == 2)
    with pytest.raises(DeviceTimeoutError):
        await serial.expect("FLASH_OK", timeout=0.2)


async def test_a_console_with_no_echo_still_answers(serial):
    await serial.login()
    await serial.write("stty -echo; echo re''ady\r")
    await serial.expect(re.compile("(?s)ready.*board# "))
    await serial.write("echo FLASH_OK\r")
    assert (await serial.expect("FLASH_OK", timeout=20)).endswith(b"FLASH_OK")


async def test_a_password_that_the_device_echoes_is_masked(serial, board):
    await serial.lease_began()
    board.print(b"oops " + PASSWORD[:5].encode())
    await serial.expect("oops tr0ub")
    assert serial.console.masked(0, serial.console.settled_end()).endswith(b"oops ")
    board.print(PASSWORD[5:].encode() + b" end")
    assert await serial.expect("end") == b"****** end"
    assert b"oops *********** end" in await serial.log()


async def test_a_local_port_is_opened_exclusively(load, board, serial):
    await serial.lease_began()
    with pytest.raises(DeviceError, match="already in use"):
        await load(board.device()).device("board").serial.check()


@pytest.mark.parametrize(
    ("server", "protocol"),
    [*((name, name) for name in ACCEPTERS), ("telnet", "auto"), ("raw", "auto")],
)
async def test_every_byte_survives_a_concentrator(load, tmp_path, server, protocol):
    wire, port = os.openpty()
    tty.setraw(port)
    os.set_blocking(wire, False)
    received = bytearray()
    asyncio.get_running_loop().add_reader(wire, lambda: received.extend(os.read(wire, 4096)))
    with ser2net(tmp_path, os.ttyname(port), ACCEPTERS[server]) as tcp_port:
        serial = behind(load, tcp_port, protocol=protocol, baud=57600)
        await serial.write("?")
        await eventually(lambda: received == b"?")
        os.write(wire, ALL_BYTES + b"end")
        assert await serial.expect("end") == ALL_BYTES + b"end"
        serial.console.write(ALL_BYTES)
        await eventually(lambda: len(received) > len(ALL_BYTES))
        assert received[1:] == ALL_BYTES
        speed = termios.B57600 if server == "rfc2217" else termios.B9600
        assert termios.tcgetattr(port)[5] == speed
    asyncio.get_running_loop().remove_reader(wire)
    os.close(wire)
    os.close(port)


@pytest.mark.parametrize("server", ["raw", "telnet"])
async def test_a_concentrator_port_that_is_in_use(load, board, tmp_path, server):
    with ser2net(tmp_path, board.path, ACCEPTERS[server]) as port:
        first, second = behind(load, port), behind(load, port)
        await first.login()
        with pytest.raises(DeviceError, match="the port is already in use"):
            await second.check()
        await second.lease_began()
        await first.close()
        assert (await second.run_cmd("echo mine")).text == "mine\n"


async def test_a_pattern_that_never_finishes_is_given_up(serial, board):
    await serial.lease_began()
    board.print(b"a" * 60 + b"!b")
    with pytest.raises(InputError, match="takes over 1 s to match"):
        await serial.expect(re.compile("(a|aa)+b"))
    assert (await serial.expect(re.compile(b"A!", re.IGNORECASE))).endswith(b"a!")
    assert await serial.expect(b"b") == b"b"


async def test_each_choice_of_a_prompt_must_end_the_output(load, board):
    serial = load(board.device(prompt="(?i)uboot>|BOARD#")).device("board").serial
    await serial.login(timeout=20)
    await serial.write("echo 'uboot>' bu''sy; read\r")
    await serial.expect("busy")
    with pytest.raises(DeviceTimeoutError):
        await serial.login(timeout=0.2)


def test_a_prompt_that_a_console_cannot_match_names_its_line(tmp_path):
    entry = {"deviceType": "serial/console", "port": "tty", "prompt": r"\u276f"}
    with pytest.raises(InputError, match=r"landscape\.yaml:\d+.*: prompt"):
        load_landscape(*write_lab(tmp_path, [entry]))


@asynccontextmanager
async def concentrator(serve):
    async def session(reader, writer):
        with closing(writer):
            await serve(reader, writer)

    async with await asyncio.start_server(session, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]


async def test_a_progress_bar_is_not_taken_for_a_prompt(load):
    first_keys = asyncio.Queue()

    async def boot(reader, writer):
        for piece in (b"Loading ", b"#", b"#", b" done\r\nlogin: "):
            await asyncio.sleep(0.2)
            writer.write(piece)
        first_keys.put_nowait(await reader.read(100))

    async with concentrator(boot) as port:
        serial = behind(load, port)
        await serial.powering(True)
        async with background(serial.run_cmd("true")):
            assert await first_keys.get() == b"admin"
        await serial.close()


async def test_a_distant_concentrator_that_is_slow_to_refuse(load):
    async def refuse(_, writer):
        await asyncio.sleep(0.2)
        writer.write(b"Port already in use\r\n")

    async with concentrator(refuse) as port:
        serial = behind(load, port)
        with pytest.raises(DeviceError, match="the port is already in use"):
            await serial.check()
        with pytest.raises(DeviceError, match="the port is already in use"):
            await serial.expect("login:", timeout=20)
        await serial.close()
