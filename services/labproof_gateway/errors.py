"""Every failure as an HTTP status and one JSON form."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from labproof.adapters.http import Problem
from labproof.errors import (
    DeniedError,
    InputError,
    LabproofError,
    NotFoundError,
    UnavailableError,
    kind_of,
)


class UnauthenticatedError(DeniedError):
    """The request has no token, or one that is unknown or revoked."""


class TooLargeError(InputError):
    """A body, or what it unpacks to, is over its limit."""


class BusyError(UnavailableError):
    """The role is over a limit on rates or counts. Nothing was done."""


_RETRY_AFTER = {"Retry-After": "1"}
_STATUSES: tuple[tuple[type[LabproofError], HTTPStatus, dict[str, str]], ...] = (
    (UnauthenticatedError, HTTPStatus.UNAUTHORIZED, {"WWW-Authenticate": "Bearer"}),
    (DeniedError, HTTPStatus.FORBIDDEN, {}),
    (NotFoundError, HTTPStatus.NOT_FOUND, {}),
    (TooLargeError, HTTPStatus.REQUEST_ENTITY_TOO_LARGE, {}),
    (InputError, HTTPStatus.BAD_REQUEST, {}),
    (BusyError, HTTPStatus.TOO_MANY_REQUESTS, _RETRY_AFTER),
    (UnavailableError, HTTPStatus.SERVICE_UNAVAILABLE, _RETRY_AFTER),
    (LabproofError, HTTPStatus.INTERNAL_SERVER_ERROR, {}),
)


def add_error_handlers(app: FastAPI) -> None:
    for kind in (LabproofError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _error_response)


async def _error_response(request: Request, failure: Exception) -> Response:
    error = _as_labproof_error(request, failure)
    status, headers = next((s, h) for kind, s, h in _STATUSES if isinstance(error, kind))
    if isinstance(failure, HTTPException):
        status, headers = HTTPStatus(failure.status_code), dict(failure.headers or {})
    message = str(error).encode(errors="replace").decode()
    body = Problem(error=kind_of(error), message=message).encode() + b"\n"
    return Response(body, status, headers, media_type="application/json")


def _as_labproof_error(request: Request, failure: Exception) -> LabproofError:
    if isinstance(failure, LabproofError):
        return failure
    if isinstance(failure, RequestValidationError):
        return InputError("; ".join(f"{e['loc'][-1]}: {e['msg']}" for e in failure.errors()))
    return NotFoundError(f"there is no {request.method} {request.url.path}; see /openapi.json")
