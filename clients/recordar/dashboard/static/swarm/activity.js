// The last events in words. Each leads to its moment.

import { href } from "../address.js";
import { h } from "../dom.js";
import { clock, number } from "../format.js";
import { topicIcon } from "../icons.js";
import { card, nothing } from "../parts.js";
import { state } from "../state.js";

const ROUTINE = ["notices_delivered", "session_changed"];

export function activityCard() {
  const events = (state.data.events?.events ?? []).filter(({ kind }) => !ROUTINE.includes(kind));
  const list = h("ol.scroller", events.toReversed().map(line));
  return card(
    "Activity",
    { name: "activity" },
    events.length ? list : nothing("Nothing has happened yet."),
  );
}

function line({ seq, time, topic, agent, summary }) {
  return h(
    "li",
    { key: seq },
    h(
      "a",
      { href: href({ at: seq }), title: `Show everything as of event ${number(seq)}` },
      topicIcon(topic),
      h("p", h("bdi.agent", agent || "broker"), " ", h("bdi", summary)),
      h("time", clock(time)),
    ),
  );
}
