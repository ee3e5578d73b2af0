"""Live in one scene: its worker, and what is shown of that worker's answers."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Client
from typing import Any

import bpy

from ...engine.errors import BakeError, MachineError
from ...engine.live.messages import Moment, as_bytes, from_bytes
from ...engine.shot import Shot
from ...engine.simulation.checks import check_shot
from ..avatar.cast import Actor, actor_for, find_cast, marked_cast
from ..avatar.problems import errors_in, subject_of
from ..avatar.reading.scene import gravity_of
from ..common.preferences import this_machine
from ..common.timeline import frames_of
from ..jobs.progress import Bookmark
from ..jobs.worker import Worker
from .edits import setup_digest, shape_digest
from .followers import Follower, fields_in
from .reading import LiveReader, Present
from .showing import View
from .timekeeping import LONGEST_WAIT, Now, Timekeeper

LAST_WORDS = 0.5  # s, for a worker to say how it has ended, once either side has hung up


def check_cast(scene: bpy.types.Scene, cast: list[Actor]) -> None:
    for error in errors_in(scene, cast):
        raise error


def set_gpu_subdivision(is_on: bool) -> None:
    """Without making Blender save its preferences."""
    preferences = bpy.context.preferences
    was_dirty, preferences.system.use_gpu_subdivision = preferences.is_dirty, is_on
    preferences.is_dirty = was_dirty


class Session(ExitStack):
    """Closing it stops the worker, and gives the viewport back."""

    def __init__(self, context: bpy.types.Context) -> None:
        super().__init__()
        cast = find_cast(context)
        check_cast(context.scene, cast)
        self.scene, self.layer = Bookmark(context.scene, "scenes"), context.view_layer.name
        self.selected = [a.owner.session_uid for a in cast if a.owner.piavatar.role == "NONE"]
        self.followers: list[Follower] = []
        self.connection: Any = None
        self.unsent: Shot | None = None
        self.asked: Shot | Moment | None = None  # and not yet answered
        self.is_ready = False  # the worker has built the last shot that was read
        self.find_objects()
        self.worker = self.enter_context(Worker("live.follow", subject_of(cast)))
        self.callback(self.give_back)
        try:
            self.read(cast)
        except BaseException:
            self.close()
            raise

    def find_objects(self) -> None:
        """Again after an undo, which makes Python's references stale."""
        self.view = View(self.scene.find(), self.layer)

    def cast(self) -> list[Actor]:
        """A character that was only selected stays in it, though Live gives it no role."""
        scene = self.view.scene
        cast = marked_cast(scene)
        if any(actor.role == "AVATAR" for actor in cast):
            return cast
        rigs = (obj for obj in scene.objects if obj.session_uid in self.selected)
        rigs = (obj for obj in rigs if obj.type == "ARMATURE" and obj.piavatar.role == "NONE")
        return [actor_for(rig, "AVATAR", scene) for rig in rigs] + cast

    def read(self, cast: list[Actor]) -> None:
        scene, layer = self.view.scene, self.view.layer
        check_cast(scene, cast)
        self.give_back()
        self.followers, self.is_ready = [], False
        modifiers = [m for a in cast if a.has_flesh for obj in a.meshes for m in obj.modifiers]
        is_subdivided = any(modifier.type == "SUBSURF" for modifier in modifiers)
        if is_subdivided and bpy.context.preferences.system.use_gpu_subdivision:
            set_gpu_subdivision(False)  # which draws a mesh that Python cannot reach
            self.callback(set_gpu_subdivision, True)
        with Present(scene, layer) as present:
            shot, self.followers, self.ties = LiveReader(present, cast, self.worker.folder).read()
        for body, follower in zip(shot.bodies, self.followers, strict=True):
            vars(body).update(follower.settings(self.view))
        shot.fields = fields_in(self.view, self.followers)
        shot.threads = this_machine().threads
        check_shot(shot)
        self.unsent, self.fps = shot, shot.fps
        props = [body.kind in ("RIGID", "SOFT") for body in shot.bodies]
        self.keeper = Timekeeper(props, shot.fps)
        self.setup, self.shapes = setup_digest(scene, layer, cast), shape_digest(cast)
        self.find_objects()

    def follow_edits(self, with_shapes: bool) -> None:
        """Read the scene again, if it has to be."""
        self.find_objects()
        cast = self.cast()
        is_edited = setup_digest(self.view.scene, self.view.layer, cast) != self.setup
        if is_edited or (with_shapes and shape_digest(cast) != self.shapes):
            self.read(cast)
        self.ties.find_objects(self.view.scene, cast)

    def _hear_out(self) -> None:
        deadline = time.monotonic() + LAST_WORDS
        while self.worker.is_running() and time.monotonic() < deadline:
            time.sleep(0.005)

    def _hang_up(self) -> None:
        """A worker that ends cleanly stays warm for the next job."""
        self.connection.close()
        if not isinstance(self.asked, Shot):
            with suppress(BakeError):
                self._hear_out()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError) as error:
            self._hear_out()
            raise MachineError(f"The solver failed on {self.worker.subject}: it hung up") from error

    def _send(self, request: Shot | Moment) -> None:
        with self._talking():
            self.connection.send_bytes(as_bytes(request))
        self.asked = request

    def collect(self, seconds: float = 0.0) -> bool:
        """Wait that long for the worker. Returns whether there is something new to show."""
        if not self.connection:
            self.worker.is_running()
            if not (address := self.worker.facts.get("address")):
                return False
            with self._talking():
                key = self.worker.facts["key"].encode()
                self.connection = Client(address, authkey=key)
            self.callback(self._hang_up)
        is_new = False
        with self._talking():
            response = self.connection.poll(seconds) and from_bytes(self.connection.recv_bytes())
        if response:
            asked, self.asked, self.is_ready = self.asked, None, not self.unsent
            if is_new := self.is_ready and isinstance(asked, Moment):
                assert isinstance(asked, Moment)
                for each in zip(self.followers, asked.poses, response.values, strict=True):
                    each[0].take(*each[1:])
                self.keeper.is_still, self.keeper.pace = response.is_still, response.pace
        if self.unsent and not self.asked:
            self._send(self.unsent)
            self.unsent = None
        return is_new

    def ask(self, is_playing: bool = False, is_dragging: bool = False) -> bool:
        """For the next frame, if the worker is free and has anything to do."""
        if self.asked or not self.is_ready:
            return False
        scene = self.view.scene
        first = frames_of(scene).start
        now = Now(scene.frame_current, first, gravity_of(scene), is_playing, is_dragging)
        poses = [follower.pose(self.view) for follower in self.followers]
        self.ties.add_holds(self.view, poses)
        now.anchors = self.ties.anchors(self.view)
        now.fields = fields_in(self.view, self.followers)
        if moment := self.keeper.moment(poses, now):
            self._send(moment)
        return bool(moment)

    def play_frame(self, is_dragging: bool = False) -> None:
        """Playback slows to the worker's pace, as it does for Cloth, but only so far."""
        self.collect(LONGEST_WAIT if self.asked else 0.0)
        self.ask(True, is_dragging)

    def show(self) -> None:
        """After each update of the depsgraph, which may have made new copies."""
        for follower in self.followers:
            follower.show(self.view)

    def restore(self) -> None:
        for follower in self.followers:
            with suppress(KeyError, ReferenceError):
                follower.restore(self.view)

    def give_back(self) -> None:
        self.restore()
        self.refresh()

    def refresh(self) -> None:
        """Have Blender update the objects that are shown, and draw them."""
        for uid in (uid for follower in self.followers for uid in follower.moved):
            with suppress(KeyError, ReferenceError):  # it has been deleted
                self.view.objects[uid].update_tag(refresh={"OBJECT"})
