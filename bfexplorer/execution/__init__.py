"""The one runner: workers, seeds, progress, cancelling, saving and resuming."""
