"""``facekp-train fit``."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from facekp_training.cli.options import DataFolder
from facekp_training.recipe import load_recipe


def fit(
    recipe: Annotated[str, typer.Argument(help="A recipe file, or a bundled recipe's name.")],
    data: DataFolder,
    output: Annotated[
        Path | None, typer.Option(help="The run's folder.", show_default="runs/<recipe's name>")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as schedule.epochs=10. Repeatable."),
    ] = None,
    device: Literal["auto", "cpu", "cuda"] = "auto",
) -> None:
    """Train a recipe. The same command resumes a run that was stopped."""
    from facekp_training import loop
    from facekp_training.processes import join_processes
    from facekp_training.run import Run

    chosen = load_recipe(recipe, overrides or ())
    run = Run(output or Path("runs", chosen.name))
    with join_processes(device) as process:
        loop.fit(chosen, data=data, run=run, process=process)
        if process.rank == 0:
            print(run.model_path)
