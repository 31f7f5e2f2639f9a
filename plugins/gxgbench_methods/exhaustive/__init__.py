"""Code that the exhaustive search methods share: epistasis, boost and mdr."""
