"""The geometric prior: scenes of a floor, an object and a hand, and the point renderer."""
