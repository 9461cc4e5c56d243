"""`fuzz`: generates valid inputs, judges them by the ordinary rules, and shrinks each new failure to a case."""
