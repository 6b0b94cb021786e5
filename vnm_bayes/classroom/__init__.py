"""A questionnaire that a class answers on their phones, and the codes that they hand in."""
