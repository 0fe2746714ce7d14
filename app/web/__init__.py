"""The web process: pages, REST routes and WebSockets. Numerical work runs in workers."""
