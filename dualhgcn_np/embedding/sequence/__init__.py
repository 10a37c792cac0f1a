"""The recipe for the very next item: every moment of a user is asked for, from the moments before."""
