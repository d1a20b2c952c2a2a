"""The steps of gpu-check, the riskiest assumptions first. Each returns a remark for the table."""

# isort: off
from steps import recording, graphs, ranks, precision, compiled, speed  # noqa: F401
