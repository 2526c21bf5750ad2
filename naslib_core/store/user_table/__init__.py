"""A user's own results, in a file or a data frame, as a benchmark."""

from naslib_core.store.user_table.loading import load_table

__all__ = ["load_table"]
