"""The event input, which takes the place of the framer, the image store and the generator."""
