"""Read-only views of a run. They never modify its weights or advance its random generators."""
