"""Sessions in memory: each follows its log, with a queue of calls, in a cache of bounded size."""
