"""The demo page and Swagger UI. Their security policy keeps both off the internet."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_PAGE = Path(__file__).parents[2] / "page"
_SWAGGER = Path(__file__).parents[1] / "swagger"
_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob: data:; "
    "base-uri 'none'; frame-ancestors 'self'"
)


def add_pages(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return _html(_PAGE, _POLICY)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return _html(_SWAGGER, f"{_POLICY}; style-src 'self' 'unsafe-inline'")

    app.mount("/static", StaticFiles(directory=_PAGE))
    app.mount("/swagger", StaticFiles(directory=_SWAGGER))


def _html(folder: Path, policy: str) -> FileResponse:
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-cache"}
    return FileResponse(folder / "index.html", headers=headers)
