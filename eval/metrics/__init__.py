"""The figures that an evaluation is made of."""
