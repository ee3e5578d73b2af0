"""PIAvatar. As a Blender extension it registers the add-on; `piavatar.engine` needs no Blender."""

from contextlib import ExitStack

registered = ExitStack()  # each part leaves here what takes it out of Blender again


def register() -> None:
    from .operators import registration as operators
    from .panels import registration as panels
    from .piavatar_addon import registration as addon

    with ExitStack() as undo:
        for part in (addon, operators, panels):
            part.register(undo)
        registered.push(undo.pop_all())


def unregister() -> None:
    registered.close()
