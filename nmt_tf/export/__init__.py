"""Writing a model for other programs: a SavedModel with its warm-up and model card, or CTranslate2's files."""
