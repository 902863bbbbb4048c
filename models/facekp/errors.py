"""What can go wrong. Each message names the cause and, where there is one, the remedy."""


class FacekpError(Exception):
    """Base of every error that facekp raises on purpose."""


class DamagedPictureError(FacekpError):
    """The picture is empty, cut short or corrupt."""


class UnsupportedPictureError(FacekpError):
    """The input is not a picture in a supported format."""


class TooLargeError(FacekpError):
    """The input is past a stated limit."""


class InvalidOptionError(FacekpError, ValueError):
    """An option has a value that cannot be used."""


class NoFaceError(FacekpError):
    """A job that needs a face got a picture without one."""


class LabelError(FacekpError):
    """A label file is missing or malformed."""


class ModelError(FacekpError):
    """A model file is missing, damaged, of the wrong shape or of a newer format."""


class EngineError(FacekpError):
    """An engine cannot start, or failed on a batch."""
