"""Files: scans in, caches and glTF out, and records of our own."""
