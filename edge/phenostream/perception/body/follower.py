"""Follows one person's body from tick to tick, and nobody else's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from phenostream.capture.picture import Picture, Region
from phenostream.perception.body.clothes import RECOGNISED, UNBROKEN, Clothes, read_clothes
from phenostream.perception.body.finder import Finder
from phenostream.perception.body.places import SAME_HEAD, sides_from, to_hide
from phenostream.perception.body.pose import PRESENT, Pose, PoseFitter
from phenostream.perception.face.roster import HIDDEN_FOR_S

# Someone who shows for less than this holds no role for good: it may have been a passer-by, or nobody.
GLIMPSE_S = 1.0

SEARCH_EVERY_S = 0.5
_FOLLOW_FOR_S = 0.3  # after that, where a body was is no guide to where its joints are

# A close-up or an arm in front lowers the presence, but a face on its shoulders vouches for a body.
_PRESENT_UNDER_FACE = 0.2

# Other faces than the subject's are looked at twice a second, so their heads may have moved on by this much.
_OLD_FACE_REACH = 1.5

# Without its face, a body is the same one if its head moved no more than a running child's, in heads.
_HEADS_PER_S, _HEADS_AT_ONCE, _MAX_HEADS, _LIKE_SIZE = 10.0, 0.5, 5.0, 1.6

_NEARBY_IN_FACES = 10.0
_CLOTHES_EVERY_S = 0.3  # while a face says who it is, and clothes are only being learned


@dataclass(frozen=True)
class Scene:
    """faces: those in sight, by id. subject_id: that of the subject's face, if it is among them."""

    time_s: float
    picture: Picture
    faces: Mapping[int, Region]
    subject_id: int | None
    _read: dict[Pose, Clothes | None] = field(default_factory=dict)

    def clothes_of(self, pose: Pose) -> Clothes | None:
        if pose not in self._read:
            self._read[pose] = read_clothes(self.picture, pose)
        return self._read[pose]

    def since(self, earlier_s: float) -> float:
        return round(self.time_s - earlier_s, 3)


class Follower:
    """pose, clothes: as last seen, at `seen_s`. face_id: their face, if it has been seen."""

    def __init__(self, fitter: PoseFitter, finder: Finder, face_id: int | None = None) -> None:
        self.face_id = face_id
        self.pose: Pose | None = None
        self.clothes: Clothes | None = None
        self.seen_s = self._sought_s = self._dressed_s = -math.inf
        self._in_sight_s = 0.0
        self._fitter, self._finder = fitter, finder
        self._strangers: set[int] = set()

    @property
    def was_only_glimpsed(self) -> bool:
        return self._in_sight_s < GLIMPSE_S

    def face_in(self, scene: Scene) -> Region | None:
        return None if self.face_id is None else scene.faces.get(self.face_id)

    def pose_in(self, scene: Scene) -> Pose | None:
        """If it was seen in this very tick."""
        return self.pose if self.seen_s == scene.time_s else None

    def is_in_reach(self, scene: Scene) -> bool:
        """Whether they were seen so lately that they can be picked up again without their face."""
        return scene.since(self.seen_s) <= HIDDEN_FOR_S

    def owns(self, face_id: int | None, scene: Scene) -> bool:
        """Whether a face is in sight and theirs, by its id or by being on their shoulders."""
        if face_id is None or face_id not in scene.faces:
            return False
        if face_id == self.face_id:
            return True
        if self.pose is None or self.knows_apart(face_id) or self.face_in(scene):
            return False
        return scene.since(self.seen_s) <= _FOLLOW_FOR_S and self.pose.has_head_at(scene.faces[face_id])

    def update(self, scene: Scene, other: "Follower | None") -> None:
        face = self.face_in(scene)
        if face:
            self._strangers = (self._strangers | set(scene.faces)) - {self.face_id}
        if other and other.face_id is not None:
            self._strangers.add(other.face_id)
        others = [place for face_id, place in scene.faces.items() if self.knows_apart(face_id)]
        if other and other.pose and not other.face_in(scene) and scene.since(other.seen_s) <= _FOLLOW_FOR_S:
            others.append(other.pose.head)
        own = face or (self.pose.head if self.pose else None)
        hidden = to_hide(others, own) if own else []
        if self.pose and scene.since(self.seen_s) <= _FOLLOW_FOR_S:
            self._consider(scene, self._fitter.follow(scene.picture, self.pose, hidden), others)
        due = self.seen_s >= self._sought_s or scene.since(self._sought_s) >= SEARCH_EVERY_S
        if due and not self.pose_in(scene):
            self._seek(scene, others, hidden)

    def take(self, scene: Scene, pose: Pose) -> None:
        """This is their body."""
        if self.pose:
            self._in_sight_s = round(self._in_sight_s + min(scene.since(self.seen_s), _FOLLOW_FOR_S), 3)
        self.pose, self.seen_s = pose, scene.time_s
        due = not self.face_in(scene) or scene.since(self._dressed_s) >= _CLOTHES_EVERY_S
        if due and (clothes := scene.clothes_of(pose)):
            self._dressed_s = scene.time_s
            self.clothes = self.clothes.toward(clothes) if self.clothes else clothes
        for face_id, place in scene.faces.items():
            if face_id != self.face_id and sides_from(pose.head, place) > _OLD_FACE_REACH:
                self._strangers.add(face_id)

    def knows_apart(self, face_id: int) -> bool:
        """Whether this face was seen elsewhere than on them."""
        return face_id in self._strangers

    def resembles(self, scene: Scene, pose: Pose) -> bool:
        """Whether a body wears their clothes, and has nobody else's face."""
        faces = (place for face_id, place in scene.faces.items() if self.knows_apart(face_id))
        return self._likeness(scene, pose) >= RECOGNISED and not any(map(pose.has_head_at, faces))

    def _likeness(self, scene: Scene, pose: Pose) -> float:
        """Of a body's clothes to theirs. If none are seen, enough to follow on, but not to recognise."""
        clothes = scene.clothes_of(pose)
        return self.clothes.likeness(clothes) if self.clothes and clothes else UNBROKEN

    def _seek(self, scene: Scene, others: list[Region], hidden: list[Region]) -> None:
        picture = scene.picture
        if face := self.face_in(scene):
            self._sought_s = scene.time_s
            if not self._consider(scene, self._finder.under(picture, face, hidden), others):
                view = replace(face, side=_NEARBY_IN_FACES * face.side)  # they may be lying or leaning
                self._consider(scene, self._finder.clearest(picture, hidden, view), others)
        elif self.pose and self.is_in_reach(scene):
            self._sought_s = scene.time_s
            view = replace(self.pose.region, angle_rad=0.0)
            self._consider(scene, self._finder.clearest(picture, hidden, view), others)

    def _consider(self, scene: Scene, pose: Pose | None, others: list[Region]) -> bool:
        if pose is None or not self._is_theirs(scene, pose, others):
            return False
        self.take(scene, pose)
        return True

    def _is_theirs(self, scene: Scene, pose: Pose, others: list[Region]) -> bool:
        to_others = min((sides_from(pose.head, place) for place in others), default=math.inf)
        if face := self.face_in(scene):
            reach = SAME_HEAD if self.face_id == scene.subject_id else _OLD_FACE_REACH
            on_face = sides_from(pose.head, face) < min(reach, to_others)
            return on_face and pose.presence >= _PRESENT_UNDER_FACE
        if self.pose is None or pose.presence < PRESENT or to_others < SAME_HEAD:
            return False
        last, lost_s = self.pose.head, scene.since(self.seen_s)
        return (
            sides_from(pose.head, last) < min(_MAX_HEADS, _HEADS_AT_ONCE + _HEADS_PER_S * lost_s)
            and 1 / _LIKE_SIZE < pose.head.side / last.side < _LIKE_SIZE
            and self._likeness(scene, pose) >= (UNBROKEN if lost_s <= _FOLLOW_FOR_S else RECOGNISED)
        )
