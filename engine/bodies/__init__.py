"""The kinds of body, and the interface through which contact reaches any of them."""
