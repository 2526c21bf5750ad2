"""Predictors: models that guess an architecture's loss before it is trained."""
