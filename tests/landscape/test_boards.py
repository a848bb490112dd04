import asyncio
import os
import random
import tty

import pytest

from labproof.errors import InputError
from labproof_landscape import DeviceError, DeviceTimeoutError
from labproof_landscape.serial.telnet import Telnet
from labproof_landscape.serial.uboot import UBootCommand
from tests.landscape.hardware import ser2net
from tests.landscape.test_serial import ACCEPTERS, behind, concentrator
from tests.support.qemu import qemu_board
from tests.support.waiting import eventually

DO_COM_PORT = b"\xff\xfd\x2c"


@pytest.fixture
def qemu(load, tmp_path):
    with qemu_board(tmp_path) as (device, services):
        yield load(device, services=services).device("board")


async def test_a_board_is_power_cycled_and_stopped_in_uboot_20_times_in_20(qemu):
    for cycle in range(20):
        await qemu.power.cycle()
        if cycle % 2:
            await qemu.serial.expect("Hit any key to stop autoboot")
        unset = await qemu.serial.run_uboot("printenv cycle")
        assert (unset.exit_code, unset.text) == (1, '## Error: "cycle" not defined\n')
        done = await qemu.serial.run_uboot(f"setenv cycle {cycle}; printenv cycle")
        assert (done.exit_code, done.text) == (0, f"cycle={cycle}\n")
    log = await qemu.serial.log()
    assert log.count(b"Hit any key to stop autoboot") == 20
    assert b"scanning bus" not in log.lower()


async def test_what_uboot_makes_of_awkward_commands(qemu):
    await qemu.power.on()
    run = qemu.serial.run_uboot
    result = await run("echo 'a # b';\n\nnosuch\necho never")
    assert (result.exit_code, result.text) == (1, "a # b\nUnknown command 'nosuch' - try 'help'\n")
    assert (await run("echo -n '=> '; sleep 0.2; echo late")).text == "=> late\n"
    with pytest.raises(DeviceError, match=r"gave no exit code.*syntax error"):
        await run("fi")
    with pytest.raises(DeviceTimeoutError):
        await run("sleep 60", timeout=0.5)
    with pytest.raises(DeviceError, match="too long"):
        await run("echo " + "a" * 600)
    assert (await run("true", timeout=20)).exit_code == 0


@pytest.mark.parametrize("line", ["echo a # b", "echo 'a", "echo a\\", "a;#b", "a\x03", " \n"])
def test_a_line_that_would_hide_its_exit_code_is_refused(line):
    with pytest.raises(InputError, match="U-Boot"):
        UBootCommand.each_of(line)


async def test_a_uboot_command_is_never_run_by_linux(load, board, tmp_path):
    serial = load(board.device()).device("board").serial
    await serial.write("\r")
    await serial.expect("login: ")
    with pytest.raises(DeviceError, match="past U-Boot"):
        await serial.run_uboot("touch made", timeout=10)
    await serial.write("\r")
    await serial.login()
    with pytest.raises(DeviceError, match="not U-Boot's"):
        await serial.run_uboot("touch made")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("ending", [r"\017", r"\033[m\017", r"\033(B\033[m", r"\007"])
async def test_a_prompt_that_ends_in_a_control_character(load, board, ending):
    serial = load(board.device()).device("board").serial
    await serial.login()
    await serial.write(f"PS1='odd''# {ending}'\r")
    await serial.expect("odd# ")
    assert (await serial.run_cmd("echo found", timeout=20)).text == "found\n"


async def test_a_concentrator_that_refuses_rfc2217(load, board, tmp_path):
    with (
        ser2net(tmp_path, board.path, ACCEPTERS["telnet"]) as port,
        pytest.raises(DeviceError, match="refuses RFC 2217"),
    ):
        await behind(load, port, protocol="rfc2217").check()


async def test_a_concentrator_that_keeps_its_own_baud_rate(load):
    async def stay_slow(reader, writer):
        writer.write(DO_COM_PORT)
        await reader.readuntil(b"\xff\xf0")
        await asyncio.sleep(0.2)
        writer.write(b"\xff\xfa\x2c\x65" + (9600).to_bytes(4) + b"\xff\xf0")
        await reader.read()

    async with concentrator(stay_slow) as port:
        with pytest.raises(DeviceError, match="the baud rate to 115200, and answers 9600"):
            await behind(load, port, protocol="rfc2217").check()


def test_answers_to_settings_are_read_however_they_are_split():
    rng = random.Random(1)
    for baud in (255, 65535, 115200):
        values = (baud.to_bytes(4).replace(b"\xff", b"\xff\xff"), b"\x08", b"\x01", b"\x01")
        answers = [b"\xff\xfa\x2c%c%s\xff\xf0x" % each for each in enumerate(values, 101)]
        telnet, rest, text = Telnet(baud), DO_COM_PORT + b"".join(answers), b""
        while rest:
            assert not telnet.is_settled or rest == b"x"
            cut = rng.randint(1, 5)
            text, rest = text + telnet.decode(rest[:cut]), rest[cut:]
        assert (text, telnet.is_settled) == (b"xxxx", True)


@pytest.mark.parametrize(
    ("greeting", "sent"),
    [
        (b"", b"\xff\xf3"),
        (DO_COM_PORT, b"\xff\xfa\x2c\x05\x05\xff\xf0\xff\xfa\x2c\x05\x06\xff\xf0"),
    ],
)
async def test_a_break_over_telnet_and_rfc2217(load, greeting, sent):
    heard = asyncio.Event()

    async def listen(reader, writer):
        writer.write(greeting)
        await reader.readuntil(sent)
        heard.set()
        await reader.read()

    async with concentrator(listen) as port:
        serial = behind(load, port, protocol="telnet", baud=9600)
        await serial.send_break()
        await eventually(heard.is_set)
        await serial.close()


async def test_a_break_on_a_local_port_and_none_on_raw_tcp(load, board, tmp_path):
    wire, port = os.openpty()
    tty.setraw(port)
    await load(board.device(port=os.ttyname(port))).device("board").serial.send_break()
    with ser2net(tmp_path, board.path) as raw, pytest.raises(DeviceError, match="raw TCP cannot"):
        await behind(load, raw).send_break()
    os.close(wire)
    os.close(port)
