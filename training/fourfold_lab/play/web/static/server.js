// Requests to the server, and how they fail.

/** @typedef {"GET" | "POST" | "DELETE"} Method */

export const BAD_REQUEST = 400;
export const NOT_FOUND = 404;
/** The request was about a position that the game has left. */
export const OUTDATED = 409;

/** The server answered, with an error. */
class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * Return the status with which the server refused, or null if the error is of another kind.
 * @param {unknown} error
 */
export const statusOf = (error) => (error instanceof Refusal ? error.status : null);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * The command that answered first. Another may take over its address while the tab stays open.
 * @type {string | null}
 */
let firstServer = null;

/**
 * @param {Method} method
 * @param {string} path
 * @param {object} [body]
 */
export async function request(method, path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { method, ...json }).catch(() => {
    throw new Error("The server does not answer. Is fourfold still running?");
  });
  const server = response.headers.get("Fourfold-Server");
  firstServer ??= server;
  if (server && server !== firstServer) {
    throw new Error("Another fourfold command now serves this address. Reload the page.");
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: `The server failed (${response.status}).` }));
  throw new Refusal(error, response.status);
}

/**
 * Make a request whose answer is JSON. The caller states its type, from messages.js.
 * @template Answer
 * @param {Method} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Answer>}
 */
export async function api(method, path, body) {
  const response = await request(method, path, body);
  return response.json();
}
