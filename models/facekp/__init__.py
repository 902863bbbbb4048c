"""68 facial keypoints for every face in a picture."""
