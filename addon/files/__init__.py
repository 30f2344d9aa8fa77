"""Loading any supported file into the scene, and saving the scene again."""
