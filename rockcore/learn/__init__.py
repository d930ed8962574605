"""The recipe: encode, search each family on grouped folds, blend, calibrate."""
