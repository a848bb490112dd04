"""Ending a long-running command in good order."""

import asyncio
import signal


def stop_event() -> asyncio.Event:
    """An event that Ctrl-C, SIGTERM and a closed terminal set."""
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # As nohup asks.
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
