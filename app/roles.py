from enum import StrEnum


class Role(StrEnum):
    uploader = "uploader"
    viewer = "viewer"
    rater = "rater"
    admin = "admin"
