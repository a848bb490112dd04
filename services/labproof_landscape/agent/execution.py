"""One action on one device, from its start to the outcome that reports it."""

import asyncio
import logging

from labproof.errors import LabproofError
from labproof.lab import Action, Content, Outcome, Run
from labproof.lab.actions import DEFAULT_OUTPUT_LIMIT, Status
from labproof.ports import Blobs
from labproof_landscape.agent.handlers import ActionContext, handle
from labproof_landscape.agent.secrets import with_secrets
from labproof_landscape.agent.sudo import as_root
from labproof_landscape.device import LandscapeDevice
from labproof_landscape.errors import DeviceTimeoutError, LinkLostError, MissingFileError
from labproof_landscape.results import OutputBuffer, Result

_log = logging.getLogger(__name__)


class ActionExecution:
    def __init__(self, device: LandscapeDevice, action: Action, blobs: Blobs) -> None:
        self._device, self._action, self._blobs = device, action, blobs
        result = Result(device.site.masker, getattr(action, "limit", DEFAULT_OUTPUT_LIMIT))
        self._context = ActionContext(device, blobs, result)

    async def run(self) -> Exception | None:
        """Carry the action out, and give what went wrong, if anything."""
        try:
            action = await with_secrets(self._action, self._device, self._blobs)
            if isinstance(action, Run) and action.sudo:
                action = await as_root(action, self._device, self._blobs)
            await handle(action, self._context)
        except LabproofError as error:
            return error
        except Exception as error:
            _log.exception("%s failed on %s", self._action.kind, self._device.name)
            return error
        return None

    async def outcome(self, error: BaseException | None) -> Outcome:
        seconds, result = self._context.elapsed, self._context.result
        return Outcome(
            status=_status(error),
            error=self._device.site.masker.mask_text(str(error))[:2000] if error else None,
            exit_code=result.exit_code,
            stdout=await self._content(result.out),
            stderr=await self._content(result.err),
            left_open=result.left_open,
            from_console=result.from_console,
            power=self._context.power,
            missing=isinstance(error, MissingFileError),
            seconds=seconds,
        )

    async def _content(self, stream: OutputBuffer) -> Content:
        content = await Content.of(stream.data, self._blobs, stream.dropped)
        return content.model_copy(update={"incomplete": stream.incomplete, "masked": stream.masked})


def _status(error: BaseException | None) -> Status:
    match error:
        case None:
            return "done"
        case DeviceTimeoutError():
            return "timeout"
        case LinkLostError():
            return "interrupted"
        case asyncio.CancelledError():
            return "cancelled"
    return "failed"
