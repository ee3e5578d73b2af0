"""PIAvatar. As a Blender extension it registers the add-on; `piavatar.engine` needs no Blender."""


def register() -> None:
    from .piavatar_addon import registration

    registration.register()


def unregister() -> None:
    from .piavatar_addon import registration

    registration.unregister()
