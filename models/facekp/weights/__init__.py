"""The bundled model: the network that places the points, and its scout."""

from pathlib import Path

KEYPOINTS = Path(__file__).with_name("keypoints.safetensors")
SCOUT = Path(__file__).with_name("scout.safetensors")

#: What ``dlib.get_frontal_face_detector().save()`` writes (Davis E. King, Boost Software
#: License 1.0), with its pyramid limited to one level: dlib's Python interface has no setting for
#: that. The search brings its own, sparser pyramid.
HOG = Path(__file__).with_name("hog.svm")
