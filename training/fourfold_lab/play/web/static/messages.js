// What the server answers, as types. routes.py writes these answers, and a test compares their keys with this file.

/**
 * @typedef {object} PlaySetup
 * @property {"play"} mode
 * @property {string} game Its name, which its script and style sheet have too.
 * @property {string} title
 * @property {string} variant The rules that are switched on, as in " with squares".
 * @property {number} players
 * @property {string} opponent The agent's full name.
 * @property {string} label The agent's short name.
 * @property {number | null} seat The person's seat, or null for a random one.
 * @property {boolean} solved Whether the game has a solver, and undo.
 */

/**
 * A position, and the motion that led to it. Each game declares its own scene and motion.
 * @template [Scene=unknown]
 * @template [Motion=unknown]
 * @typedef {object} Frame
 * @property {Scene} scene
 * @property {Motion | null} motion
 * @property {string} legend
 * @property {string[]} names By seat.
 * @property {number | null} viewer The person's seat. It is null in a replay, which shows every hand.
 * @property {number} seat Who is to act, or at the end who acted last.
 * @property {boolean} in_opening Whether the next action is one of a random opening.
 * @property {boolean} over
 * @property {number | null} winner
 * @property {string} status
 * @property {number[]} legal The person's actions. There are none unless it is their turn.
 */

/**
 * @typedef {object} Progress
 * @property {number} revision It rises with every change, so the server can tell a late request from a current one.
 * @property {boolean} can_undo
 * @property {string} notice Why this game will not count, if it will not.
 * @property {{ won: number, drawn: number, lost: number }} tally
 * @property {string} record_error Why finished games are not recorded yet, if they are not.
 * @property {{ mine: boolean, words: string }[]} log
 */

/** @typedef {Frame & Progress} View The person's view of their game. */

/**
 * @typedef {object} Hint
 * @property {number} action
 * @property {string} words
 */

/**
 * @typedef {object} Choice
 * @property {number} action
 * @property {string} words
 * @property {number} probability
 */

/**
 * @typedef {object} Opinion
 * @property {Choice[]} choices Every legal action, likeliest first.
 * @property {number | null} value From -1 to 1 for the person, if the agent has one.
 * @property {string} note Where the probabilities come from.
 */

/** @typedef {-1 | 0 | 1 | null} Verdict An action's exact value, or null until the solver has it. */

/** @typedef {Record<number, Verdict>} Verdicts By action. */

/**
 * @typedef {object} ListedGame
 * @property {number} number Its place in the file.
 * @property {string} summary
 * @property {boolean} loss
 */

/**
 * @typedef {object} ReplaySetup
 * @property {"replay"} mode
 * @property {string} file
 * @property {number} start The number of the game to begin with.
 * @property {number} step The step to begin at.
 * @property {boolean} losses_only
 * @property {ListedGame[]} games
 * @property {ListedGame[]} losses
 * @property {{ games: string, losses: string }} headings
 */

/**
 * @typedef {object} Telling
 * @property {string} words What led to this position.
 * @property {string | null} fault The message of the fault that ended the game here.
 * @property {string} position
 * @property {string | null} command The shell command that solves the position.
 */

/** @typedef {Frame & Telling} ReplayFrame */

/**
 * @typedef {object} Replay
 * @property {string} game
 * @property {string} title
 * @property {boolean} solved
 * @property {string[]} agents By seat.
 * @property {ReplayFrame[]} frames By step. The start is step 0.
 */

/**
 * @typedef {object} Review
 * @property {Record<number, string>} mistakes The words for each, by the step that it led to.
 * @property {number} unjudged How many steps the solver has had no time for yet.
 */

export {};
