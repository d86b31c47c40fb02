"""UNO Quatro for people: typed moves, and what they are shown."""
