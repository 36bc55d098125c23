"""A local web viewer over the store."""
