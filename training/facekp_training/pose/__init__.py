"""Deriving the library's head-pose regressor from a 3D face model."""
