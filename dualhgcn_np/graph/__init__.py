"""The graph in memory: events, ids and attributes, and the one way to split and merge them."""
