"""The HTTP API, with the settings, tables and storage that workers share."""
