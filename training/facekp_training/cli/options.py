"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DataFolder = Annotated[
    Path,
    typer.Option(
        "--data", envvar="FACEKP_DATA", exists=True, help="The folder that holds the data sets."
    ),
]
