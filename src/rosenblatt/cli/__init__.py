"""The command line. A verb here parses its flags, calls one function, and prints the result.

That function is imported inside the verb, so that ``--help`` loads no numeric library.
"""
