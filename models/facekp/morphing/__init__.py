"""Morphing one photo of a face into the next, background included."""

from facekp.morphing.sequence import morph

__all__ = ["morph"]
