"""Parallel execution of tasks."""
