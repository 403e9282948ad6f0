"""The clients of the service, blocking and asynchronous."""
