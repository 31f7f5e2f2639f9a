"""Text, hashing, validation and file utilities."""
