"""Describing shapes, and finding those that are alike."""

PUBLIC: dict[str, list[str]] = {
    "features": ["ShapeFeatures", "extract_features"],
    "coding": ["Codebook", "locality_codes", "partition_bands", "relation_matrix"],
    "autoencoder": ["Autoencoder"],
    "deep": ["DeepDescriptor"],
    "model": ["SearchModel"],
    "index": ["ShapeIndex"],
    "library": ["Library"],
    "describing": ["describe"],
    "searching": ["draw_thumbnails", "find_similar", "sort_library"],
    "comparing": ["compare_shapes", "group_shapes", "find_duplicates"],
    "instances": ["find_instances"],
    "scores": ["Scores", "score_retrieval"],
    "evaluation": ["evaluate_retrieval"],
    "results": ["Description", "Ranking", "Matches", "Sorting", "Duplicates", "Instances"],
}
