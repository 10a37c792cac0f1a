"""The recipe for the very next item: hyperedges that fade."""
