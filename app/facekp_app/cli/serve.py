"""``facekp serve``: run the HTTP service."""

from typing import Annotated

import typer

from facekp_app.cli import options


@options.with_pipeline_options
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
    **pipeline_options: object,
) -> None:
    """Serve the HTTP API, with a demo page at / and its documentation at /docs.

    FACEKP_API_KEY, FACEKP_CORS_ORIGINS and the other limits are set by variables only.
    """
    from facekp_app.settings import Settings

    settings = Settings.load(host=host, port=port, **pipeline_options)
    from facekp_app.service.server import run_server

    run_server(settings)
