"""``facekp serve``: run the HTTP service."""

from typing import Annotated

import typer

from facekp_app.cli import options


def serve(
    host: Annotated[
        str | None,
        typer.Option(
            help="0.0.0.0 lets other machines in. Variable: FACEKP_HOST.", show_default="127.0.0.1"
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(help="0 picks a free one. Variable: FACEKP_PORT.", show_default="8000"),
    ] = None,
    model: options.Model = None,
    device: options.Device = None,
    engine: options.Engine = None,
    detector: options.Detector = None,
    yunet_weights: options.YunetWeights = None,
    download: options.Download = None,
    threads: options.Threads = None,
    max_pixels: options.MaxPixels = None,
    max_bytes: options.MaxBytes = None,
) -> None:
    """Serve the HTTP API, with a demo page at / and its documentation at /docs.

    FACEKP_API_KEY, FACEKP_CORS_ORIGINS and the other limits are set by variables only.
    """
    from facekp_app.settings import Settings

    settings = Settings.load(
        host=host,
        port=port,
        model=model,
        device=device,
        engine=engine,
        detector=detector,
        yunet_weights=yunet_weights,
        download=download,
        threads=threads,
        max_pixels=max_pixels,
        max_bytes=max_bytes,
    )
    from facekp_app.service.server import run_server

    run_server(settings)
