"""What the ranker learns from: earlier states of the log, each with the pairs that were still to be found."""
