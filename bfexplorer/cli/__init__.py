"""Arguments in, a study called, a table out."""
