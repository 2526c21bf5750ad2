"""One real search: on the user's own training code, durable, and ending in a model."""
