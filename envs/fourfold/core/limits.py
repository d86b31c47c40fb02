"""Sizes past which fourfold refuses at once. All are far above real use."""

MAX_BATCH = 2_000_000
MAX_GAMES = 10_000_000
MAX_ENTRANTS = 200
MAX_SIMULATIONS = 100_000
MAX_THREADS = 1024
MAX_WORKERS = 1024
MAX_SEED = 2**128 - 1
MAX_POSITION_CHARS = 4096
MAX_REPLY_CHARS = 4_000_000
MAX_MOVE_CHARS = 1000
MAX_SETTINGS_BYTES = 2**20
MAX_CHECKPOINT_BYTES = 2**30
MAX_POSITIONS_BYTES = 64 * 2**20
MAX_RECORD_BYTES = 4 * 2**30

#: What a game may declare. Its legal actions are the bits of one word, and the search keeps a value for each seat.
MAX_ACTIONS = 64
MAX_PLAYERS = 4
MAX_OBSERVATION = 2**16
MAX_GAME_STEPS = 100_000
