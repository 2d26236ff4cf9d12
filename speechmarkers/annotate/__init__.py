"""Pure functions from the models' evidence to an annotated transcript."""
