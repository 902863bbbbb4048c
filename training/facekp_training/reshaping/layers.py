"""Files that lie over a photo pixel for pixel: segmentation masks and paired pictures."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from facekp.errors import DamagedPictureError, LabelError
from facekp.pictures import PICTURE_SUFFIXES
from facekp_training.reshaping.warp import Warp

#: The modes whose values are amounts, and so can be blended, and can be stored as they are.
_BLENDABLE = ("L", "LA", "RGB", "RGBA", "I;16", "F")


@dataclass(frozen=True)
class Layer:
    """Opened as stored, unlike a photo: class numbers, depth and alpha must survive."""

    image: Image.Image
    is_mask: bool

    @property
    def suffix(self) -> str:
        return ".tif" if self.image.mode in ("I", "F") else ".png"

    def warped(self, warp: Warp) -> bytes:
        """The content of a lossless file of the warped layer."""
        values = np.asarray(self.image)
        if self.is_mask:
            image = Image.fromarray(warp.mask(values))
            if palette := self.image.getpalette():
                image.putpalette(palette)
        else:
            image = Image.fromarray(warp.picture(values))
        content = io.BytesIO()
        image.save(content, "PNG" if self.suffix == ".png" else "TIFF")
        return content.getvalue()


@dataclass(frozen=True)
class LayerFolder:
    """A folder laid out like the photos', with a file of the same stem for each."""

    root: Path
    #: The folder under the output that the warped files go to.
    name: str
    is_mask: bool

    def find(self, photo: Path) -> Path:
        """The file for a photo, which is given relative to the folder of photos."""
        match self._files.get(photo.with_suffix("")):
            case [only]:
                return only
            case [first, second, *_]:
                raise LabelError(f"both {first} and {second.name} match {photo}; remove one")
        expected = self.root / photo.with_suffix(".png")
        raise LabelError(f"nothing in {self.root} matches {photo}; expected {expected} or the like")

    def open(self, photo: Path, size: tuple[int, int]) -> Layer:
        """The layer of a photo of ``size`` (width, height) as a viewer shows it."""
        path = self.find(photo)
        try:
            with Image.open(path) as file:
                image = ImageOps.exif_transpose(file)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise DamagedPictureError(f"cannot read {path}: {error}") from None
        if image.size != size:
            raise LabelError(
                f"{path} is {image.width}×{image.height}; "
                f"it must be {size[0]}×{size[1]} like its photo"
            )
        if image.mode.startswith("I;16"):
            image = Image.fromarray(np.asarray(image).astype(np.uint16))
        elif image.mode == "I" and not self.is_mask:
            image = image.convert("F")
        elif image.mode == "CMYK" or not (self.is_mask or image.mode in _BLENDABLE):
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        return Layer(image, self.is_mask)

    @cached_property
    def _files(self) -> dict[Path, list[Path]]:
        files: dict[Path, list[Path]] = {}
        for path in sorted(self.root.rglob("*")):
            if path.suffix.lower() in PICTURE_SUFFIXES:
                files.setdefault(path.relative_to(self.root).with_suffix(""), []).append(path)
        return files
