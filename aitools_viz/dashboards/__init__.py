"""The app: Panel over the labs."""
