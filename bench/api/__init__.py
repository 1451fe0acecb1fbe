"""One function per command: each resolves names, calls the layers below and writes its files."""
