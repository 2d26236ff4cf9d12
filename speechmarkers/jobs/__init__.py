"""One module per command. Each is also a function of the Python API."""
