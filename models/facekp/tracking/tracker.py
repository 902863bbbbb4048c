"""Which faces are in a video, and which is which."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from facekp.arrays import Floats
from facekp.errors import InvalidOptionError
from facekp.faces import Faces
from facekp.geometry import extent_xywh, iou
from facekp.pictures import Picture, Source, open_picture
from facekp.pipeline import MAX_FACES, MIN_CONFIDENCE, Pipeline
from facekp.search.options import SearchOptions
from facekp.topology import POINT_COUNT
from facekp.tracking.schedule import SearchSchedule
from facekp.tracking.track import Track

if TYPE_CHECKING:
    from facekp.video import Frame

_DEFAULT_FRAME_TIME = 1 / 30
#: Seconds for which a lost face gets its id back.
_RECALL = 1.0
#: Boxes that overlap by more than this are one face.
_SAME_FACE = 0.4
#: How far a file is read ahead.
_AHEAD_FRAMES, _AHEAD_PIXELS = 24, 32_000_000


class Tracker:
    """Follows the faces of one video or camera. Unlike a ``Pipeline``, it is for one thread.

    The options are those of a ``Pipeline`` call. Once ``max_faces`` are followed, they keep their
    places until they are lost.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        *,
        max_faces: int = MAX_FACES,
        min_face_size: float | None = None,
        min_confidence: float = MIN_CONFIDENCE,
    ) -> None:
        self._pipeline = pipeline
        self._options = SearchOptions(
            max_faces=max_faces, min_face_size=min_face_size, min_confidence=min_confidence
        )
        self._search = partial(pipeline, **asdict(self._options))
        self._schedule = SearchSchedule()
        self._identities = count(1)
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._clock, self._last_time = 0.0, math.inf

    def __call__(self, source: Source, time: float | None = None) -> Faces:
        """The faces of the next frame, largest first, with ``track_ids``.

        ``time`` is the frame's, in seconds from any start. Without it, 30 frames/s are assumed.
        """
        picture, now, due = self._admit(source, time)
        return self._step(picture, now, due, partial(self._search, picture))

    def run(self, frames: Iterable["Frame"]) -> Iterator[tuple["Frame", Faces]]:
        """Each frame with the faces that calling the tracker would give, but sooner.

        It reads ahead and searches on a second thread, so it suits files and not cameras.
        """
        ahead: deque[tuple[Frame, Callable[[], Faces]]] = deque()
        searcher = ThreadPoolExecutor(1, "facekp-search")
        failure: list[Exception] = []
        try:
            for frame in _until_failure(frames, failure):
                picture, now, due = self._admit(frame.rgb, frame.time)
                search: Callable[[], Faces] = partial(self._search, picture)
                if due and self._has_room and self._pipeline.threads > 1:
                    search = partial(Future.result, searcher.submit(search))
                ahead.append((frame, partial(self._step, picture, now, due, search)))
                if len(ahead) > min(_AHEAD_FRAMES, _AHEAD_PIXELS / picture.width / picture.height):
                    frame, step = ahead.popleft()
                    yield frame, step()
            yield from ((frame, step()) for frame, step in ahead)
        finally:
            searcher.shutdown(cancel_futures=True)
        if failure:
            raise failure[0]

    def _admit(self, source: Source, time: float | None) -> tuple[Picture, float, bool]:
        """The frame, its time on a clock that always advances, and whether a search is due."""
        if time is not None and not math.isfinite(time):
            raise InvalidOptionError(f"time must be a finite number of seconds, not {time}.")
        picture = open_picture(source, self._pipeline.limits)
        time = self._last_time + _DEFAULT_FRAME_TIME if time is None else time
        # After any long gap the past is of no use, and a huge one would cost the clock its digits.
        elapsed = min(time - self._last_time, 60) if time > self._last_time else _DEFAULT_FRAME_TIME
        due = self._schedule.due(picture, self._clock + elapsed)
        self._clock, self._last_time = self._clock + elapsed, time
        return picture, self._clock, due

    def _step(self, picture: Picture, now: float, due: bool, search: Callable[[], Faces]) -> Faces:
        self._follow(picture, now)
        for track in self._lost:
            track.misses += 1
        # A lost face is looked for at once, and then after 2, 4, 8... frames.
        if (due or any(track.misses.bit_count() == 1 for track in self._lost)) and self._has_room:
            self._adopt(picture, search(), now)
            self._revisit(picture, now)
        self._lost = [track for track in self._lost if now - track.time < _RECALL]
        return self._faces(picture)

    @property
    def _has_room(self) -> bool:
        return len(self._tracks) < self._options.max_faces

    def _follow(self, picture: Picture, now: float) -> None:
        changed = [track for track in self._tracks if track.carry(picture, now)]
        gone = []
        for track, face in zip(changed, self._look(picture, changed), strict=True):
            if face is None:
                gone.append(track)
            else:
                track.correct(picture, face, now)
        # Where two tracks land on one face, it belongs to the one that moved less to get there.
        candidates = sorted((t for t in self._tracks if t not in gone), key=lambda t: t.jump)
        self._tracks = []
        for track in candidates:
            if track in changed and self._is_followed(track.measured):
                gone.append(track)
            else:
                track.settle(now)
                self._tracks.append(track)
        self._lost += gone

    def _look(self, picture: Picture, tracks: list[Track]) -> list[Faces | None]:
        """The network's answer for each track, or None where the face is not there."""
        answers: list[Faces | None] = [None] * len(tracks)
        rows = [row for row, track in enumerate(tracks) if _in_view(track.measured, picture)]
        if rows:
            faces = self._pipeline.follow(picture, np.array([tracks[row].measured for row in rows]))
            for row, face in zip(rows, faces, strict=True):
                if face.confidence[0] >= self._options.min_confidence:
                    answers[row] = face
        return answers

    def _adopt(self, picture: Picture, found: Faces, now: float) -> None:
        """Start following the faces of a search that are new, or are lost ones near by."""
        new = [face for face in found if not self._is_followed(face.keypoints[0])]
        new = new[: self._options.max_faces - len(self._tracks)]
        pairs = [
            (track.distance_to(face.keypoints[0]), row, track)
            for row, face in enumerate(new)
            for track in self._lost
        ]
        identities: dict[int, int] = {}
        for distance, row, track in sorted(pairs, key=lambda pair: pair[0]):
            if distance < 1 and row not in identities and track in self._lost:
                identities[row] = track.identity
                self._lost.remove(track)
        for row, face in enumerate(new):
            identity = identities.get(row) or next(self._identities)
            self._tracks.append(Track(identity, picture, face, now))

    def _revisit(self, picture: Picture, now: float) -> None:
        """Look where lost faces last were: the network knows turned ones that a search misses."""
        lost = list(self._lost)
        for track, face in zip(lost, self._look(picture, lost), strict=True):
            if face is not None and self._has_room and not self._is_followed(face.keypoints[0]):
                self._lost.remove(track)
                self._tracks.append(Track(track.identity, picture, face, now))

    def _is_followed(self, points: Floats) -> bool:
        followed = np.reshape([track.measured for track in self._tracks], (-1, POINT_COUNT, 2))
        return bool((iou(extent_xywh(points[None]), extent_xywh(followed)) > _SAME_FACE).any())

    def _faces(self, picture: Picture) -> Faces:
        points = np.reshape([track.points for track in self._tracks], (-1, POINT_COUNT, 2))
        radii = [t.face.uncertainty for t in self._tracks if t.face.uncertainty is not None]
        faces = Faces(
            keypoints=points,
            confidence=np.array([track.face.confidence[0] for track in self._tracks]),
            uncertainty=np.reshape(radii, (-1, POINT_COUNT)) if len(radii) == len(points) else None,
            image_size=(picture.width, picture.height),
            model=self._pipeline.engine.spec.name,
            track_ids=np.array([track.identity for track in self._tracks], np.int64),
        )
        return faces[np.argsort(-faces.boxes_xywh[:, 2:].prod(axis=1), kind="stable")]


def _in_view(points: Floats, picture: Picture) -> bool:
    inside = (points >= 0) & (points < (picture.width, picture.height))
    return bool(inside.all(axis=1).mean() > 0.25)


def _until_failure(frames: Iterable["Frame"], failure: list[Exception]) -> Iterator["Frame"]:
    """Hold back a reader's error, so that the frames read before it still get their results."""
    try:
        yield from frames
    except Exception as error:
        failure.append(error)
