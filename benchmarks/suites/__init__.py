"""One module per suite. Peer libraries are imported lazily, so other suites run without them."""
