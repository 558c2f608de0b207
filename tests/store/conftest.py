from tests.support.log_fixtures import enter, log, run, time_zone  # noqa: F401
