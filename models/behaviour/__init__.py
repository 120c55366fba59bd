"""Skill from the behaviour of hands, body and head (Miao et al., 2026)."""
