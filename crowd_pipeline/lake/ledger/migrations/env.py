"""Alembic's entry point. `Ledger` runs it, on a connection that is already in a transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="ledger_version")
context.run_migrations()
