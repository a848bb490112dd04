"""From the keys of a YAML step to its action and its evidence."""

import json
import posixpath

from labproof.formats import actions
from labproof.formats.actions import Action
from labproof.formats.plan import Capture
from labproof.formats.plans.context import Context
from labproof.formats.plans.yaml_schema.actions import (
    EvidenceSpec,
    HttpSpec,
    PutSpec,
    RebootSpec,
    SerialSpec,
)
from labproof.formats.plans.yaml_schema.plan import StepSpec
from labproof.ids import digest_of


def action_of(step: StepSpec, context: Context, folder: str) -> Action:
    """`folder` is that of the step's file, from the plan's."""
    if step.run:
        return actions.Shell(command=step.run, stdin=step.stdin, sudo=step.sudo, parse=step.parse)
    if config := step.config:
        return actions.Configure(lines=config if isinstance(config, str) else "\n".join(config))
    if step.until:
        return actions.Poll(
            command=step.until, every=step.every or 1, stdin=step.stdin, sudo=step.sudo
        )
    if step.wait:
        return actions.WaitForSsh() if step.wait == "ssh" else actions.Sleep(seconds=step.wait)
    if step.power:
        return actions.Power(switch=step.power)
    if step.reboot:
        return _reboot(step.reboot)
    if step.serial:
        return _serial(step.serial)
    if step.invoke:
        extension, _, name = step.invoke.rpartition(".")
        return actions.Invoke(extension=extension, name=name, arguments=step.arguments or {})
    if step.put:
        return _put(step.put, context, folder)
    return _http(step.http) if step.http else actions.GetFile(path=str(step.get))


def _serial(serial: SerialSpec) -> Action:
    if serial.run:
        kind = actions.UBootShell if serial.shell == "uboot" else actions.SerialShell
        return kind(command=serial.run)
    texts = serial.expect or []
    return actions.Serial(
        send_break=serial.send_break,
        send=serial.send,
        expect=texts[0] if len(texts) == 1 and not serial.regex else None,
        expect_any=texts if len(texts) > 1 else [],
        expect_regex=texts[0] if serial.regex else None,
    )


def _reboot(reboot: RebootSpec) -> actions.Reboot:
    command = reboot.run or ("reset" if reboot.shell == "uboot" else "reboot")
    return actions.Reboot(
        command=None if reboot.power else command, shell=reboot.shell, until=reboot.until
    )


def _put(put: PutSpec, context: Context, folder: str) -> actions.PutFile:
    if put.source:
        digest = context.attach(posixpath.join(folder, put.source))
    else:
        data = str(put.content).encode()
        context.files[digest := digest_of(data)] = data
    return actions.PutFile(source=put.source or "text", sha256=digest, path=put.to, mode=put.mode)


def _http(request: HttpSpec) -> actions.Http:
    headers, body = request.headers, request.body
    if request.json_body is not None:
        body = json.dumps(request.json_body)
        if "content-type" not in map(str.lower, headers):
            headers = {"Content-Type": "application/json", **headers}
    method = request.method.upper()
    return actions.Http(
        url=request.url, method=method, headers=headers, body=body, verify=request.verify
    )


def evidence_of(item: EvidenceSpec) -> Capture:
    if item.snapshot:
        return Capture(
            id=item.id, type="state_snapshot", action=actions.Shell(command=item.snapshot)
        )
    action: Action
    if item.http:
        action = _http(item.http)
    elif item.file:
        action = actions.GetFile(path=item.file)
    else:
        action = actions.FindFile(path=str(item.exists))
    return Capture(id=item.id, type=action.evidence_type, action=action)
