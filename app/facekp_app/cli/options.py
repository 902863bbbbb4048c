"""Options that several commands share. A pipeline option left at ``None`` follows its variable."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _setting(name: str, kind: Any, help: str, **more: Any) -> Parameter:
    """The variable is only named here. ``PipelineSettings.load`` reads it, as for the service."""
    flag = f"--{name.replace('_', '-')}"
    help = f"{help} Variable: FACEKP_{name.upper()}."
    option = typer.Option(flag, help=help, rich_help_panel="Pipeline", show_default=False, **more)
    annotation = Annotated[kind | None, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _search(help: str, **more: Any) -> Any:
    return typer.Option(help=help, rich_help_panel="Search", **more)


_PIPELINE_OPTIONS = [
    _setting("model", Path, "Your own checkpoint.", metavar="FILE"),
    _setting("device", Literal["auto", "cpu", "cuda"], "Where the networks run."),
    _setting("engine", Literal["auto", "torch", "openvino"], "What runs the networks."),
    _setting("detector", Literal["dlib", "yunet"], "What proposes faces."),
    _setting("yunet_weights", Path, "YuNet's file.", metavar="FILE"),
    _setting("download", bool, "Fetch YuNet's file from Hugging Face."),
    _setting("threads", int, "Cores to use; all by default."),
    _setting("max_pixels", int, "The most pixels in a picture."),
    _setting("max_bytes", str, "The largest picture file, such as 200MB.", metavar="SIZE"),
]


def with_pipeline_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the pipeline's options in place of the command's last parameter, a ``**``."""
    *own, _ = signature(command).parameters.values()
    command.__signature__ = Signature([*own, *_PIPELINE_OPTIONS])  # type: ignore[attr-defined]
    return command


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
