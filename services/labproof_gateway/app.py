"""The routes, the dashboard and the middleware, put together."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry, Gauge, ProcessCollector

from labproof import __version__
from labproof_gateway import openapi
from labproof_gateway.callers import Gateway
from labproof_gateway.errors import add_error_handlers
from labproof_gateway.middleware import RequestMetrics, SecurityHeaders
from labproof_gateway.routes import calls, events, files, probes, reviews, runs

DASHBOARD = Path(__file__).with_name("dashboard")


def make_app(gateway: Gateway) -> FastAPI:
    app = FastAPI(
        title="labproof gateway",
        version=__version__,
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gateway = gateway
    for subject in (events, runs, reviews, files, calls):
        app.include_router(subject.router, prefix="/api", responses=openapi.REFUSALS)
    registry = _registry(gateway)
    app.include_router(probes.router(probes.Readiness(gateway.buses.values()), registry))
    _add_pages(app)
    add_error_handlers(app)
    app.add_middleware(SecurityHeaders)
    app.add_middleware(RequestMetrics, registry=registry)
    return app


def _registry(gateway: Gateway) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    streams = Gauge("labproof_gateway_open_streams", "Open event streams.", registry=registry)
    streams.set_function(gateway.streams.count)
    return registry


def _add_pages(app: FastAPI) -> None:
    @app.get("/openapi.json", include_in_schema=False)
    async def describe_api() -> Response:
        return JSONResponse(openapi.document(app))

    @app.get("/", include_in_schema=False)
    async def open_dashboard() -> Response:
        return FileResponse(DASHBOARD / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # A browser runs no module of another type.
    app.mount("/dashboard", StaticFiles(directory=DASHBOARD), name="dashboard")
