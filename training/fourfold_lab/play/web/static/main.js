// Starts the page that the server was opened for.
import { api, byId, neverShrink, say } from "./page.js";

neverShrink(byId("banner"));
try {
  const setup = await api("GET", "/api/setup");
  const { start } = await import(`./${setup.mode}.js`);
  await start(setup);
} catch (error) {
  say(error.message, "problem");
}
