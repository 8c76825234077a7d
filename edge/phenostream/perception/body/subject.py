"""Which body is the subject's: the one under the chosen face or, while there is no such face, a lone one."""

import math

from phenostream.events import CHANGED, IN_DOUBT, Event
from phenostream.perception.body.finder import Finder
from phenostream.perception.body.follower import GLIMPSE_S, SEARCH_EVERY_S, Follower, Scene
from phenostream.perception.body.pose import PoseFitter
from phenostream.perception.face import FaceTick
from phenostream.perception.face.roster import HIDDEN_FOR_S

# One search can miss someone, or see double. So a room is empty only after this long of finding nobody, and
# each sight of several people counts for this long.
_EMPTY_AFTER_S, _SEVERAL_FOR_S = 1.0, 1.0

_IN_DOUBT = "The body in view may not be the one seen before. Click the subject's face."
_SOMEONE_ELSES = "Earlier joints may be someone else's, so earlier rows are not scored or measured."


class SubjectRole:
    """With `needs_face`, no body is the subject's until their face has been seen."""

    def __init__(self, fitter: PoseFitter, finder: Finder, *, needs_face: bool) -> None:
        self.follower: Follower | None = None
        self._fitter, self._finder = fitter, finder
        self._needs_face = needs_face
        self._face_first_seen: tuple[int, float] | None = None
        self._earlier: Follower | None = None  # who gave the rows so far, until compared with their successor
        self._in_doubt = self._unproven = False
        # When we last searched, found anyone, and knew the room to be empty.
        self._searched_s = self._anyone_s = self._empty_s = -math.inf
        self._several_until_s = -math.inf

    def update(self, scene: Scene, faces: FaceTick, partner: Follower | None) -> tuple[Event, ...]:
        """The events of this tick."""
        if scene.subject_id is not None:
            self._tie_to(scene.subject_id, scene, faces)
        if self.follower:
            was_partner = partner and partner.owns(self.follower.face_id, scene)
            self.follower.update(scene, None if was_partner else partner)
        if self.follower and self.follower.pose_in(scene):
            self._anyone_s = scene.time_s
        elif not self._needs_face and not scene.faces and scene.since(self._searched_s) >= SEARCH_EVERY_S:
            self._take_lone_body(scene, partner)
        if any(event.name == CHANGED for event in faces.events):  # which sets all earlier rows aside
            self._earlier, self._in_doubt = None, False
        return self._review(scene, chosen=faces.chosen)

    def _tie_to(self, face_id: int, scene: Scene, faces: FaceTick) -> None:
        if self._face_first_seen is None or self._face_first_seen[0] != face_id:
            self._face_first_seen = face_id, scene.time_s
        # Face perception lets go of a lone face that nobody chose, if it was only glimpsed.
        settled = faces.chosen or len(scene.faces) > 1 or scene.since(self._face_first_seen[1]) > GLIMPSE_S
        before = self.follower
        if before and before.owns(face_id, scene):
            before.face_id = face_id
        elif settled or before is None or before.face_id is not None or not before.is_in_reach(scene):
            self._replace(Follower(self._fitter, self._finder, face_id), scene)
        self._needs_face |= settled

    def _take_lone_body(self, scene: Scene, partner: Follower | None) -> None:
        self._searched_s = scene.time_s
        pose, before = self._finder.clearest(scene.picture, []), self.follower
        if pose is None:
            if scene.since(self._anyone_s) >= _EMPTY_AFTER_S:
                self._empty_s = scene.time_s
            return
        self._anyone_s = scene.time_s
        if self._finder.has_company(scene.picture, pose, []):
            longer_s = max(self._several_until_s, scene.time_s) + _SEVERAL_FOR_S
            self._several_until_s = min(longer_s, scene.time_s + HIDDEN_FOR_S)
        if scene.since(self._several_until_s) < 0 or (partner and partner.resembles(scene, pose)):
            return
        if before and before.resembles(scene, pose):
            if not before.is_in_reach(scene) and not before.was_only_glimpsed:
                self._compare_with(before, scene)
            before.take(scene, pose)
        elif before is None or before.was_only_glimpsed or self._empty_s > before.seen_s:
            # Unless the room has been empty, this is someone who was there beside the subject.
            self._replace(follower := Follower(self._fitter, self._finder), scene)
            follower.take(scene, pose)

    def _replace(self, follower: Follower, scene: Scene) -> None:
        # Once a face has settled the matter, face perception reports any change itself.
        if not self._needs_face and self.follower and not self.follower.was_only_glimpsed:
            self._compare_with(self.follower, scene)
        self.follower = follower

    def _compare_with(self, earlier: Follower, scene: Scene) -> None:
        """Clothes that many wear prove nothing of someone who was out of reach."""
        self._earlier = earlier
        self._unproven = not earlier.is_in_reach(scene) and bool(
            earlier.clothes and earlier.clothes.are_common
        )

    def _review(self, scene: Scene, *, chosen: bool) -> tuple[Event, ...]:
        """Say so if the rows so far may be of more than one person."""
        differs = False
        now = self.follower
        if (
            self._earlier
            and now
            and (pose := now.pose_in(scene))
            and (now.clothes or not now.was_only_glimpsed)
        ):
            earlier, self._earlier = self._earlier, None
            differs = self._unproven or not earlier.resembles(scene, pose)
        self._in_doubt |= differs
        if self._in_doubt and chosen:
            self._in_doubt = False
            return (Event(scene.time_s, "subject", CHANGED, detail=_SOMEONE_ELSES),)
        return (Event(scene.time_s, "subject", IN_DOUBT, detail=_IN_DOUBT),) if differs else ()
