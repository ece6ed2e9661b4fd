"""The command line, one verb a file. Numeric libraries are imported inside the verbs."""
