"""Binary and text FBX, read and patched without Blender's importer."""
