"""The simulation engine. It never imports bpy; all lengths are metres and all times seconds."""
