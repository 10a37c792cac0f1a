"""The ranker's inputs, in named blocks."""
