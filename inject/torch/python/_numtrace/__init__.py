"""The Python half of libnumtrace.so, which embeds these files."""
