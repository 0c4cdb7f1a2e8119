"""Results: fields, pairs and rows; values; scoring; output files."""
