"""The routes. Each is a thin caller of the library."""
