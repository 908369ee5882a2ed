"""Asking a model: where to, over what, and what came back."""
