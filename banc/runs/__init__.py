"""A run: its folder, its journals, and the results computed from them."""
