"""UNO Quatro for people: what they are shown."""
