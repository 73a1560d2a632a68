"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "baselines",
        sa.Column("workflow", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("runs", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("workflow", name="pk_baselines"),
    )
    op.create_table(
        "batches",
        sa.Column("key", KEY, nullable=False),
        sa.Column("trace_id", sa.Text, nullable=False),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("spans", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_batches"),
    )
    op.create_index("ix_batches_trace_id_digest", "batches", ["trace_id", "digest"], unique=True)
    op.create_table(
        "cases",
        sa.Column("case_id", sa.Text, nullable=False),
        sa.Column("nomination_id", KEY),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("case_id", name="pk_cases"),
    )
    op.create_table(
        "counts",
        sa.Column("width", sa.Integer, nullable=False),
        sa.Column("bucket", sa.BigInteger, nullable=False),
        sa.Column("workflow", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("config", sa.Text, nullable=False),
        sa.Column("risk", sa.Text, nullable=False),
        sa.Column("findings", sa.Text, nullable=False),
        sa.Column("review", sa.Text, nullable=False),
        sa.Column("n", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint(
            "width", "bucket", "workflow", "model", "config", "risk", "findings", "review", name="pk_counts"
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "recommendations",
        sa.Column("key", KEY, nullable=False),
        sa.Column("recommendation_id", sa.Text, nullable=False),
        sa.Column("trace_id", sa.Text, nullable=False),
        sa.Column("root_id", sa.Text, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("workflow", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("config", sa.Text, nullable=False),
        sa.Column("risk", sa.Text, nullable=False),
        sa.Column("risk_score", sa.Double, nullable=False),
        sa.Column("findings", sa.Text, nullable=False),
        sa.Column("review", sa.Text, nullable=False),
        sa.Column("seconds", sa.Double),
        sa.Column("llm_requests", sa.BigInteger),
        sa.Column("tokens", sa.Double),
        sa.Column("question", sa.Text),
        sa.Column("answer", sa.Text),
        sa.Column("assessment", sa.Text, nullable=False),
        sa.Column("server_assessment", sa.Text),
        sa.Column("workings", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("key", name="pk_recommendations"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_recommendations_config_key", "recommendations", ["config", "key"])
    op.create_index("ix_recommendations_findings_key", "recommendations", ["findings", "key"])
    op.create_index("ix_recommendations_model_key", "recommendations", ["model", "key"])
    op.create_index("ix_recommendations_recommendation_id", "recommendations", ["recommendation_id"])
    op.create_index("ix_recommendations_review_risk_score_key", "recommendations", ["review", "risk_score", "key"])
    op.create_index(
        "ix_recommendations_review_workflow_received_at", "recommendations", ["review", "workflow", "received_at"]
    )
    op.create_index(
        "ix_recommendations_review_workflow_risk_score_key",
        "recommendations",
        ["review", "workflow", "risk_score", "key"],
    )
    op.create_index("ix_recommendations_risk_key", "recommendations", ["risk", "key"])
    op.create_index("ix_recommendations_trace_id_root_id", "recommendations", ["trace_id", "root_id"], unique=True)
    op.create_index("ix_recommendations_workflow_key", "recommendations", ["workflow", "key"])
    op.create_index("ix_recommendations_workflow_risk_key", "recommendations", ["workflow", "risk", "key"])
    op.create_table(
        "traces",
        sa.Column("trace_id", sa.Text, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("span_count", sa.Integer, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("dropped_spans", sa.BigInteger, nullable=False),
        sa.Column("lone_calls", sa.Integer, server_default="0", nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.PrimaryKeyConstraint("trace_id", name="pk_traces"),
    )
    op.create_index(
        "ix_traces_due_at",
        "traces",
        ["due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index("ix_traces_received_at", "traces", ["received_at"])
    op.create_table(
        "history",
        sa.Column("key", KEY, nullable=False),
        sa.Column("recommendation_key", KEY, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("user", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("notes", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["recommendation_key"], ["recommendations.key"], name="fk_history_recommendation_key", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", name="pk_history"),
    )
    op.create_index("ix_history_recommendation_key", "history", ["recommendation_key"])
    op.create_table(
        "nominations",
        sa.Column("id", KEY, nullable=False),
        sa.Column("recommendation_key", KEY, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("flag_type", sa.Text, nullable=False),
        sa.Column("notes", sa.Text, nullable=False),
        sa.Column("status", sa.Text, server_default="open", nullable=False),
        sa.Column("decided_at", sa.Double),
        sa.Column("decided_by", sa.Text),
        sa.Column("decision_notes", sa.Text),
        sa.Column("case_id", sa.Text),
        sa.ForeignKeyConstraint(
            ["recommendation_key"],
            ["recommendations.key"],
            name="fk_nominations_recommendation_key",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_nominations"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_nominations_recommendation_key", "nominations", ["recommendation_key"])
    op.create_index("ix_nominations_status_id", "nominations", ["status", "id"])
    op.create_table(
        "second_opinions",
        sa.Column("key", KEY, nullable=False),
        sa.Column("recommendation_key", KEY, nullable=False),
        sa.Column("wanted_at", sa.Double, nullable=False),
        sa.Column("priority", sa.Double, nullable=False),
        sa.Column("asked_at", sa.Double),
        sa.Column("result", sa.Text),
        sa.Column("cost_usd", sa.Double),
        sa.ForeignKeyConstraint(
            ["recommendation_key"],
            ["recommendations.key"],
            name="fk_second_opinions_recommendation_key",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("key", name="pk_second_opinions"),
    )
    op.create_index("ix_second_opinions_asked_at_priority", "second_opinions", ["asked_at", "priority"])
    op.create_index("ix_second_opinions_recommendation_key", "second_opinions", ["recommendation_key"])
