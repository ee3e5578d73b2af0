"""Keep the settings of library overrides.

Where the linked object has no group of settings at all, Blender 5 overrides the group as a whole,
and then fails to apply that. With an empty group to compare to, it overrides each setting.
"""

import bpy

SETTINGS = "piavatar"


@bpy.app.handlers.persistent
def compare_settings_singly(*_: object) -> None:
    for obj in bpy.data.objects:
        if (override := obj.override_library) and override.reference and not obj.library:
            getattr(override.reference, SETTINGS)  # which makes the group, in memory only
            for whole in [each for each in override.properties if each.rna_path == SETTINGS]:
                override.properties.remove(whole)


HANDLERS = dict.fromkeys(("load_post", "save_pre"), compare_settings_singly)
