"""Wikipedia, or any other MediaWiki, as a source."""
