"""The door for analysts: `fit`, and the `Network` that it returns."""
