"""From a graph to embeddings: initial features, training, and the `DualHGCN` estimator."""
