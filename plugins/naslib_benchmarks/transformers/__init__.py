"""Tables of Transformers on language tasks."""
