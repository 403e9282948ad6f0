"""Sources that come ready to crawl: OpenAlex and the web."""
