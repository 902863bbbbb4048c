"""Data sets: from label files to canvases in memory."""
