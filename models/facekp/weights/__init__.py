"""The bundled model: the network that places the points, and its scout."""

from pathlib import Path

KEYPOINTS = Path(__file__).with_name("keypoints.safetensors")
SCOUT = Path(__file__).with_name("scout.safetensors")
