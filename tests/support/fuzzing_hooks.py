"""Tells Schemathesis that our other binary bodies are plain bytes."""

import schemathesis

schemathesis.serializer.alias(
    ["application/offset+octet-stream", "application/zip"], "application/octet-stream"
)
