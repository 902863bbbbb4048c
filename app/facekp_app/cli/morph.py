"""``facekp morph``"""

from pathlib import Path
from typing import Annotated

import typer

from facekp_app.cli import options


@options.with_pipeline_options
def morph(
    photos: Annotated[
        list[Path], typer.Argument(metavar="A B [C...]", help="Two or more photos, in order.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="An .mp4 or a .gif.")
    ],
    frames: Annotated[
        int | None,
        typer.Option(min=2, help="Frames in all.", show_default="60 for each change of face"),
    ] = None,
    fps: Annotated[float, typer.Option(help="Frames a second; at most 50 for a GIF.")] = 30,
    quiet: options.Quiet = False,
    **pipeline_options: object,
) -> None:
    """Morph the largest face of each photo into the next, at the first photo's size."""
    from facekp import morphing
    from facekp.video import write_video
    from facekp_app.settings import PipelineSettings
    from facekp_app.videos import prepare_outputs, with_progress

    prepare_outputs(photos, video=output)
    pipeline = PipelineSettings.load(**pipeline_options).build_pipeline()
    count = frames or 60 * (len(photos) - 1)
    made = morphing.morph(pipeline, photos, frames=count)
    with with_progress(made, total=count, show=not quiet) as shown:
        write_video(output, shown, fps=fps)
