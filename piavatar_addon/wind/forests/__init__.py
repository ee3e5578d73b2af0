"""Wind on many instances of a few trees."""
