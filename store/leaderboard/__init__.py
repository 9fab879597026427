"""The leaderboard's tables, how results update them and how pages read them."""
