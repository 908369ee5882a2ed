"""A Request to a server, a function or imported answers gives a timed Reply. Start with client.py."""
