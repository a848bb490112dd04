"""Loaded by each labproof process that `installation.py` starts, through PYTHONPATH.

Records age: dead letters go after 7 days, and gates after 90. So a store is opened with the clock
set back to when it was recorded. The host gets a fixed name, because leases and replicas store it.
"""

import os
import socket
import time

_OFFSET_NS = int(os.environ["CLOCK_OFFSET_NS"])
_real_time_ns = time.time_ns

time.time_ns = lambda: _real_time_ns() + _OFFSET_NS
time.time = lambda: time.time_ns() / 1e9
socket.gethostname = lambda: "lab-host"
