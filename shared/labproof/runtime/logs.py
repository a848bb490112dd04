"""Logs as one JSON object a line, each with the correlation id of the work that wrote it."""

import logging
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

correlation_id: ContextVar[str | None] = ContextVar("correlation_id", default=None)

_CHATTY_LIBRARIES = ("asyncssh", "httpx", "uvicorn")


class _JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
            "correlation_id": correlation_id.get(),
            "exception": record.exc_info and self.formatException(record.exc_info),
        }
        # orjson refuses lone surrogates, which text from a device or a file name can hold.
        return orjson.dumps(
            {key: text.encode(errors="replace").decode() for key, text in line.items() if text}
        ).decode()


def log_as_json(service: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(service))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for name in _CHATTY_LIBRARIES:
        logging.getLogger(name).setLevel(logging.WARNING)
