"""glTF and GLB, read and patched without Blender's importer."""
