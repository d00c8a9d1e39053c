"""Golden vectors, written from the spec by `opconform goldens`."""
