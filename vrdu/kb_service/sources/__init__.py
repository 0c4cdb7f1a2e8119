"""A reader for each kind of file that a knowledge base is built from."""
