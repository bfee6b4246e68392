// Wires the state to the address, the stream, the loader and the page.

import { followAddress } from "./address.js";
import { h, render } from "./dom.js";
import { followKeys } from "./keyboard.js";
import { followStream } from "./live.js";
import { atMoment, every, keepLoaded } from "./loader.js";
import * as memory from "./memory/view.js";
import { replayBar } from "./replay.js";
import { banner, title, topBar } from "./shell.js";
import { head, isConnected, isLive, onChange, state } from "./state.js";
import * as swarm from "./swarm/view.js";
import { restoreTheme } from "./theme.js";

const VIEWS = { swarm, memory };
const page = document.getElementById("page");
let isDrawDue = false;

function needs() {
  return {
    status: ["status", {}, every(30)],
    swarm: atMoment("swarm", {}, head()),
    events: atMoment("events", { limit: 40 }, head()),
    ...VIEWS[state.address.view].needs(),
  };
}

function draw() {
  isDrawDue = false;
  const { address, shown } = state;
  document.title = title();
  page.classList.toggle("past", !isLive());
  page.classList.toggle("away", !isConnected());
  render(
    page,
    topBar(),
    banner(),
    h(
      "main",
      { key: address.view, "aria-busy": shown !== address },
      shown ? VIEWS[address.view].view() : loading(),
    ),
    replayBar(),
    h(".toast", { role: "status" }, state.toast),
  );
}

function loading() {
  return isConnected() && h(".welcome", h("h2", "Loading…"));
}

function drawSoon() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

restoreTheme();
onChange(drawSoon);
keepLoaded(needs);
followAddress();
followStream();
followKeys();
addEventListener("resize", drawSoon);
