"""Real servers for tests: throwaway PostgreSQL and Redis, and a gate to put in front of them."""
