"""Sessions: runs that live in worker processes and stream frames to clients."""
