from tests.audits.fixtures import launcher  # noqa: F401
