"""Writes and reads the golden vectors."""
