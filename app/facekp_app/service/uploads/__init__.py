"""Reading pictures from requests: into memory only, with every limit checked as bytes arrive."""

from facekp_app.service.uploads.bodies import read_many, read_one
from facekp_app.service.uploads.upload import Upload

__all__ = ["Upload", "read_many", "read_one"]
