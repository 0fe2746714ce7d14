"""Several servers on one PostgreSQL database. A single server does not use this package."""
