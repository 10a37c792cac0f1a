"""Measuring a model on hidden edges and labels, beside baselines."""
