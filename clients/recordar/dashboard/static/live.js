// The event stream, kept open while the page can be seen.

import { get, url } from "./api.js";
import { change } from "./state.js";

const RETRY_DELAY = 1000;
const SILENCE = 10_000;
let source, timer;

export function followStream() {
  // A browser allows six connections to a server, so hidden tabs give theirs up.
  document.addEventListener("visibilitychange", () => (document.hidden ? close() : open()));
  open();
}

function open() {
  close();
  source = new EventSource(url("stream", { events: false }));
  source.addEventListener("beat", (message) => {
    schedule(lose, SILENCE);
    change({ link: "open", beat: JSON.parse(message.data) });
  });
  source.addEventListener("error", lose);
}

function close() {
  source?.close();
  clearTimeout(timer);
}

/** An EventSource does not say why it failed. */
async function lose() {
  close();
  schedule(open, RETRY_DELAY);
  const error = await get("status").then(
    () => null,
    (error) => error,
  );
  if (source.readyState !== EventSource.OPEN) {
    change({ link: error?.code === "wrong_token" ? "refused" : "lost" });
  }
}

function schedule(action, delay) {
  clearTimeout(timer);
  timer = setTimeout(action, delay);
}
