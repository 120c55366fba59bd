"""Alembic migrations. They ship in the wheel, and `surgiscore migrate` applies them."""
