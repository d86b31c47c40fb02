// Starts the page that the server was opened for.
/** @import { PlaySetup, ReplaySetup } from "./messages.js" */
import { byId, neverShrink, say } from "./page.js";
import { startPlaying } from "./play.js";
import { startReplaying } from "./replay.js";
import { api, messageOf } from "./server.js";

neverShrink(byId("banner"));
try {
  /** @type {PlaySetup | ReplaySetup} */
  const setup = await api("GET", "/api/setup");
  if (setup.mode === "play") await startPlaying(setup);
  else await startReplaying(setup);
} catch (error) {
  say(messageOf(error), "problem");
}
