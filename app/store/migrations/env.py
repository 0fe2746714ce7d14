"""Alembic environment. Uses the connection that `Database.migrate` puts in the config."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
with context.begin_transaction():
    context.run_migrations()
