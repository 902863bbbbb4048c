"""Label files: iBUG's ``.pts`` and dlib's XML. In memory, coordinates always start at 0."""

from facekp.labels.collection import read_labels
from facekp.labels.dlib_xml import format_dlib_xml, read_dlib_xml, write_dlib_xml
from facekp.labels.face import LabelledFace
from facekp.labels.pts import format_pts, read_pts, write_pts

__all__ = [
    "LabelledFace",
    "format_dlib_xml",
    "format_pts",
    "read_dlib_xml",
    "read_labels",
    "read_pts",
    "write_dlib_xml",
    "write_pts",
]
