"""Playing against an agent and replaying recorded games, in the terminal and the browser."""
