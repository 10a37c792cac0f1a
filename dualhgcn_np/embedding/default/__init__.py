"""The default recipe: hide some pairs, and learn to find them from the rest."""
