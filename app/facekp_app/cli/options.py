"""Options that several commands share. A pipeline option left at ``None`` follows its variable."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _setting(name: str, help: str, **more: Any) -> Any:
    """The variable is only named here. ``PipelineSettings.load`` reads it, as for the service."""
    flag = f"--{name.replace('_', '-')}"
    help = f"{help} Variable: FACEKP_{name.upper()}."
    return typer.Option(flag, help=help, rich_help_panel="Pipeline", show_default=False, **more)


def _search(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Search", **more)


Model = Annotated[Path | None, _setting("model", "Your own checkpoint.", metavar="FILE")]
Device = Annotated[
    Literal["auto", "cpu", "cuda"] | None, _setting("device", "Where the networks run.")
]
Engine = Annotated[
    Literal["auto", "torch", "openvino"] | None, _setting("engine", "What runs the networks.")
]
Detector = Annotated[Literal["dlib", "yunet"] | None, _setting("detector", "What proposes faces.")]
YunetWeights = Annotated[Path | None, _setting("yunet_weights", "YuNet's file.", metavar="FILE")]
Download = Annotated[bool | None, _setting("download", "Fetch YuNet's file from Hugging Face.")]
Threads = Annotated[int | None, _setting("threads", "Cores to use; all by default.")]
MaxPixels = Annotated[int | None, _setting("max_pixels", "The most pixels in a picture.")]
MaxBytes = Annotated[
    str | None, _setting("max_bytes", "The largest picture file, such as 200MB.", metavar="SIZE")
]

MaxFaces = Annotated[int, _search("Keep this many of the largest faces.", min=1)]
MinFaceSize = Annotated[
    float | None,
    _search("The smallest face to look for, in pixels.", show_default="chosen from the picture"),
]
MinConfidence = Annotated[float, _search("Drop faces with a lower score.", min=0, max=1)]

Pictures = Annotated[
    list[str],
    typer.Argument(metavar="PATH...", help="Pictures, folders, or patterns such as 'a/**/*.jpg'."),
]
Resume = Annotated[
    bool, typer.Option(help="Keep what an interrupted run of this command finished.")
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show failures, but no progress.")]
Ray = Annotated[bool, typer.Option("--ray", help="Spread the pictures over a Ray cluster.")]
