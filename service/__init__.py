"""The REST service, its storage, the dashboard and the command line."""
