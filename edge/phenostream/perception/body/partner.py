"""Which body is the partner's: that of the first other person who stays, and after that only theirs."""

import math

from phenostream.capture.picture import Region
from phenostream.perception.body.finder import Finder
from phenostream.perception.body.follower import Follower, Scene
from phenostream.perception.body.places import to_hide
from phenostream.perception.body.pose import PRESENT, Pose, PoseFitter

_SEARCH_EVERY_S = 1.0


class PartnerRole:
    def __init__(self, fitter: PoseFitter, finder: Finder) -> None:
        self.follower: Follower | None = None
        self._fitter, self._finder = fitter, finder
        self._searched_s = -math.inf

    def update(self, scene: Scene, subject: Follower | None, subject_before: Follower | None) -> None:
        """Call it after the subject has been followed in this tick."""
        if subject is None:
            return
        if subject is not subject_before and self.follower and self.follower.owns(subject.face_id, scene):
            self.follower = subject_before  # the two change places
        free = [
            face_id
            for face_id in scene.faces
            if face_id != scene.subject_id and not subject.owns(face_id, scene)
        ]
        if self.follower:
            self.follower.update(scene, subject)
        # While the subject is out of sight, a newcomer could be the subject, unrecognised.
        beside_subject = subject.face_in(scene) or subject.pose_in(scene)
        missing = not (self.follower and self.follower.pose_in(scene))
        if missing and beside_subject and scene.since(self._searched_s) >= _SEARCH_EVERY_S:
            self._search(scene, subject, free)
        for face_id in free:
            if self.follower and self.follower.pose_in(scene) and self.follower.owns(face_id, scene):
                self.follower.face_id = face_id

    def _search(self, scene: Scene, subject: Follower, free: list[int]) -> None:
        self._searched_s, before = scene.time_s, self.follower
        if before and before.was_only_glimpsed and not before.is_in_reach(scene):
            before = None
        if before and before.face_in(scene):
            return  # their follower is looking under it
        faces = [scene.faces[face_id] for face_id in free if not (before and before.knows_apart(face_id))]
        pose = self._other_body(scene, subject, max(faces, key=lambda face: face.side, default=None))
        if pose and (before is None or before.resembles(scene, pose)):
            self.follower = before or Follower(self._fitter, self._finder)
            self.follower.take(scene, pose)

    def _other_body(self, scene: Scene, subject: Follower, face: Region | None) -> Pose | None:
        """The one under this face or, without one, the only body that is not the subject's."""
        own = subject.pose_in(scene)
        heads = [place for place in (subject.face_in(scene), own.head if own else None) if place]
        if face:
            pose = self._finder.under(scene.picture, face, to_hide(heads[:1], face))
            if pose.presence < PRESENT or not pose.has_head_at(face):
                return None
        else:
            hidden = [*heads, own.chest] if own else heads
            found = self._finder.clearest(scene.picture, hidden)
            # With the head and chest hidden, the networks can make a small person of the legs.
            if found is None or (own and (own.has_legs_at(found.head) or not own.stands_apart(found.region))):
                return None
            if self._finder.has_company(scene.picture, found, hidden):
                return None
            pose = found
        return None if any(map(pose.has_head_at, heads)) else pose
