"""The worker loop, the judges that label what it fetches, and the Scrapy spider."""
