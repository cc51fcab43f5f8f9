class BridgeError(ValueError):
    """A problem that its message explains, with no need for a traceback."""
