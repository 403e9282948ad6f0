"""Sessions in memory: each is a copy of its log, with a queue of calls, in a cache of bounded size."""
