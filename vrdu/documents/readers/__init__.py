"""One small reader per file format.

A reader returns a Document, or Labels if the file has no words. It trusts its input: `formats.py` turns
whatever it raises into one line. A page of 0 x 0 has no known size, and one of 1 x 1 has boxes in
fractions; both get their size from the picture. For a file of many documents, `split` yields each one's
name, the name of its picture, and the data to read.
"""
