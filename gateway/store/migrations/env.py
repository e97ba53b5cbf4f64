from alembic import context
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from gateway.store.tables import VERSION_TABLE

connection = context.config.attributes["connection"]
tables = set(inspect(connection).get_table_names())
context.configure(connection=connection, version_table=VERSION_TABLE)
# Release 1.0 kept its version in `alembic_version`, which may also be another application's. Its tables are the proof.
if VERSION_TABLE not in tables and tables >= {"decisions", "daily_usage", "runs", "question_sets"}:
    context.get_context().stamp(ScriptDirectory.from_config(context.config), "1")
context.run_migrations()
