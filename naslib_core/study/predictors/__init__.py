"""Studies of predictors: the splits, the runs, and their results."""
