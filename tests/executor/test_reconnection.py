"""What a console prints while it is not connected is lost, and no verdict may rest on that."""

import asyncio

import pytest


@pytest.mark.parametrize(("hangs_up", "verdict"), [(False, "PASS"), (True, "INCONCLUSIVE")])
async def test_a_console_that_reconnects_during_a_step(rig, hangs_up, verdict):
    is_booting, writers = False, []

    async def concentrator(reader, writer):
        nonlocal is_booting
        writers.append(writer)
        if not is_booting:
            try:
                await reader.readuntil(b"boot")
            except asyncio.IncompleteReadError:  # It was the agent's check of health.
                return
            is_booting = True
            writer.write(b"Starting kernel\r\n")
            await asyncio.sleep(0.3)  # For the rest of the line to be typed.
            if hangs_up:
                writer.close()
                return
        writer.write(b"login: ")

    async with await asyncio.start_server(concentrator, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        board = {"deviceType": "serial/console", "name": "board", "host": "127.0.0.1", "port": port}
        await rig.add_lab([board])
        step = {"serial": {"send": "boot", "expect": "login:"}, "timeout": "20s"}
        result = await rig.run(step | {"assert": "stdout NOT_CONTAINS panic"}, device="board")
        for writer in writers:
            writer.close()
    assert result.outcome == verdict, result.verdict.reason
