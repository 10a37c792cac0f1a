"""How many real bugs a gradient checker catches, and how often it cries wolf."""
