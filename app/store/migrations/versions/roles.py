"""Add assistants, sections, token expiry, and owners for the uploads of version 0.2.0."""

import re
from collections import defaultdict
from time import time

import sqlalchemy as sa
from alembic import op

revision = "roles"
down_revision = "runs"

_UPLOAD_NAME = re.compile(rb"table_[0-9a-f]{32}")


def _fill_upload_owners() -> None:
    """An upload that exactly one student uses, and no visitor or assignment, is that student's."""
    connection = op.get_bind()
    users: dict[bytes, set[tuple[str | None, str | None]]] = defaultdict(set)
    for query in (
        "SELECT checkpoint, class_id, student_id FROM sessions",
        "SELECT plan, class_id, student_id FROM experiments",
        "SELECT CAST(document AS TEXT), NULL, NULL FROM class_handouts",
    ):
        for content, class_id, student_id in connection.execute(sa.text(query)):
            for name in _UPLOAD_NAME.findall(
                content.encode() if isinstance(content, str) else content
            ):
                users[name].add((class_id, student_id))
    owners = [
        (name.decode(), *user) for name, (user, *others) in users.items() if user[1] and not others
    ]
    # A challenge on an upload has its own copy of the table, without the holdout rows.
    assignments = sa.table("class_handouts", sa.column("class_id"), sa.column("document", sa.JSON))
    for class_id, document in connection.execute(sa.select(assignments)):
        if document["rules"]:
            name = document["spec"]["data"].get("name")
            if name != document["rules"]["source"].get("name"):
                owners.append((name, class_id, None))
    uploads = sa.Table("uploads", sa.MetaData(), autoload_with=connection)
    for name, class_id, student_id in owners:
        row = {"name": name, "class_id": class_id, "student_id": student_id}
        connection.execute(uploads.insert().values(uploaded_at=time(), **row))


def upgrade() -> None:
    op.add_column(
        "classes", sa.Column("roster_only", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("class_students", sa.Column("section", sa.String(80)))
    class_key = sa.ForeignKey("classes.id", ondelete="CASCADE")
    op.create_table(
        "class_assistants",
        sa.Column("id", sa.String(8), primary_key=True),
        sa.Column("class_id", sa.String(8), class_key, nullable=False, index=True),
        sa.Column("name", sa.String(80), nullable=False),
        sa.Column("key_digest", sa.String(64), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    # These teacher tokens have no expiry time.
    op.execute("DELETE FROM class_tokens WHERE student_id IS NULL")
    # SQLite accepts a new foreign key only inline.
    op.execute(
        "ALTER TABLE class_tokens ADD COLUMN assistant_id VARCHAR(8) "
        "REFERENCES class_assistants (id) ON DELETE CASCADE"
    )
    op.add_column("class_tokens", sa.Column("key_hash", sa.String(64)))
    op.add_column("class_tokens", sa.Column("expires_at", sa.Double))
    op.create_table("deleted_uploads", sa.Column("name", sa.String(255), primary_key=True))
    _fill_upload_owners()
