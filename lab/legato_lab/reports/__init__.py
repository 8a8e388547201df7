"""What a load test means for users, and what a change would be worth."""
