"""Image data sets and their preprocessing."""
