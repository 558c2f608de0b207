from tests.support.log_fixtures import enter, load, log, run, time_zone  # noqa: F401
