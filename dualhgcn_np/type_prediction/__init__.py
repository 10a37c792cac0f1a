"""Which type joins a pair."""
