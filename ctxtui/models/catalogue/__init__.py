"""The known models: their names, windows, shapes and prices."""
