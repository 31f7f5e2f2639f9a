"""BOOST: tests of interaction on the genotype contingency tables of all pairs."""
