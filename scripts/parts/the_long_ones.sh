# End-to-end tests that need nothing more than `make test` does, but would take it past three minutes.
tagged long
