"""The work behind the pytest plugin. Only runs that collect `rule_tests` import it."""
