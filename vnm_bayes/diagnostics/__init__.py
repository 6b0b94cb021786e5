"""What a fit or a set of answers can and cannot support."""
