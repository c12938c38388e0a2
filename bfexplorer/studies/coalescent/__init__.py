"""What deep coalescence does to gene trees, and to the verdict."""
