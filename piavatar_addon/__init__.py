"""Everything that touches bpy, apart from drawing panels and declaring operators."""

# The extension's own package: its name depends on the repository that it was installed into.
EXTENSION = __name__.rpartition(".")[0]
