"""From embeddings and walks to ordered lists."""
