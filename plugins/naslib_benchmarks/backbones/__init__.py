"""Tables of whole networks on vision tasks."""
