"""Worker processes, their IPC protocol and event loop, and background jobs."""
