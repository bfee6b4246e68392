// The swarm: where work overlaps, who is at work, and what they did when.

import { h } from "../dom.js";
import { atMoment, every } from "../loader.js";
import { problem } from "../parts.js";
import { head, isLive, showsPast, state } from "../state.js";
import { activityCard } from "./activity.js";
import { conflictCard } from "./conflict.js";
import { gridCard } from "./grid.js";
import { sessionsCard } from "./sessions.js";
import { buckets, timelineCard } from "./timeline.js";

export function needs() {
  const { span, path } = state.address;
  return {
    timeline: atMoment("timeline", { span, buckets: buckets() }, head(), every(3)),
    // Lines change in the working copies with no event, as long as they collide alike.
    collision: path && isLive() && ["collision", { path }, head(), every(2)],
  };
}

export function view() {
  const { swarm } = state.data;
  if (!swarm) return problem(state.errors.swarm);
  return h(
    ".swarm",
    h(
      ".wide",
      swarm.sessions.length ? [gridCard(swarm), conflictCard(swarm)] : welcome(),
      timelineCard(),
    ),
    h(".side", sessionsCard(swarm), activityCard()),
  );
}

function welcome() {
  if (showsPast())
    return h("section.card", h(".welcome", h("h2", "No agent was at work at this event")));
  return h(
    "section.card",
    h(
      ".welcome",
      h("h2", "No agent is connected"),
      h("p", "Run this in the repository to connect Claude Code, Codex, Cursor and others:"),
      h("pre", "recordar init"),
      h(
        "p",
        "Then start an agent. It appears here with its first step. Any other MCP client can run:",
      ),
      h("pre", "recordar mcp"),
      h("p", "To watch a swarm at work in a scratch repository:"),
      h("pre", "recordar demo --dashboard"),
    ),
  );
}
