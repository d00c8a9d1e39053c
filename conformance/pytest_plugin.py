"""The pytest entry."""
