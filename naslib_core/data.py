"""What a plugin needs to bring benchmark data onto a machine, and to read release files safely."""

from naslib_core.registry.spec import format_spec
from naslib_core.store.archives import members, read_within
from naslib_core.store.atomic import remove_partial, replacing
from naslib_core.store.cache import DataSource, data_folder
from naslib_core.store.downloads import Download
from naslib_core.store.pickles import StandIn, load_pickle
from naslib_core.store.table_file import read_card

__all__ = [
    "DataSource",
    "Download",
    "StandIn",
    "data_folder",
    "format_spec",
    "load_pickle",
    "members",
    "read_card",
    "read_within",
    "remove_partial",
    "replacing",
]
