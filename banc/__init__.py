"""A quality and latency test bench for language models."""
