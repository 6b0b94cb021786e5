"""From a fitted curve to an allocation."""
