"""The list of stages, the store of finished work, and the two runners."""
