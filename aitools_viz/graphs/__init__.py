"""From a model to a scene: plain data that says what is visible and where."""
