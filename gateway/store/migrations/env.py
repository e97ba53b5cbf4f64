from alembic import context
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from gateway.store.tables import VERSION_TABLE

connection = context.config.attributes["connection"]
context.configure(connection=connection, version_table=VERSION_TABLE)
if not inspect(connection).has_table(VERSION_TABLE):  # release 1.0 kept its version in `alembic_version`
    context.get_context().stamp(ScriptDirectory.from_config(context.config), "1")
context.run_migrations()
