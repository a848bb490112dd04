"""The lab as seen from the bus: its devices, leases on them, and actions under a lease."""

from labproof.lab.actions import (
    Action,
    Content,
    GetFile,
    Invoke,
    Outcome,
    Power,
    PutFile,
    Reboot,
    Run,
    Serial,
    Wait,
)
from labproof.lab.client import Lab, Lease
from labproof.lab.models import DeviceInfo, Fence, Health, LeaseInfo, LeaseRequest, Want

__all__ = [
    "Action",
    "Content",
    "DeviceInfo",
    "Fence",
    "GetFile",
    "Health",
    "Invoke",
    "Lab",
    "Lease",
    "LeaseInfo",
    "LeaseRequest",
    "Outcome",
    "Power",
    "PutFile",
    "Reboot",
    "Run",
    "Serial",
    "Wait",
    "Want",
]
