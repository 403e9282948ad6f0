"""What to fetch next: bandits, arms, rankings, link features, text models, and the survey."""
