"""Tools for plugin authors: a package template, and the checks of the method contract."""
