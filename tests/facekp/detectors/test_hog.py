import dlib

from facekp.weights import HOG


def test_the_bundled_detector_is_dlibs_own(tmp_path):
    dlib.get_frontal_face_detector().save(str(tmp_path / "frontal.svm"))
    assert HOG.read_bytes() == (tmp_path / "frontal.svm").read_bytes()
