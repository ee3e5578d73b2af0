"""Everything that touches bpy, apart from drawing panels and declaring operators."""
