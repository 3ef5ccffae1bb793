"""Adapting a user's own data, outside a suite, through the code that suites use."""
