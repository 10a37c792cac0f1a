"""Graphs, and the files that hold them."""
