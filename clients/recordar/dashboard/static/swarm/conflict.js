// The chosen file: the colliding lines side by side, or else who has a part in it.

import { go } from "../address.js";
import { h } from "../dom.js";
import { lineRanges } from "../format.js";
import { iconButton, level, nothing, path, problem, who } from "../parts.js";
import { showsPast, state } from "../state.js";
import { mark, roleOf } from "./grid.js";

const MOST_STRETCHES = 20;
const MEANINGS = {
  overlap: "Several sessions are changing this file. No colliding lines have been found.",
  claimed: "One session has claimed this file, and another has touched it.",
  collision: "These changes would not merge.",
};
const ONLY_LIVE = " Their lines can only be shown live, since the log holds no source.";
const CAUSES = {
  added: "Both added this file.",
  deleted: "One deleted this file, and the other changed it.",
  renamed: "This file was renamed in ways that do not merge.",
  whole: "Both changed this file, and it has no lines to merge.",
};

export function conflictCard({ conflicts, sessions, claimed }) {
  const chosen = state.shown.view === "swarm" && state.shown.path;
  if (!chosen) return null;
  const conflict = conflicts.find((each) => each.path === chosen);
  const comparisons = showsPast() ? [] : (state.data.collision?.comparisons ?? []);
  const authors = sessions.filter(({ files }) => files.includes(chosen));
  return h(
    "section.card.conflict",
    { key: chosen, "aria-label": "Chosen file" },
    h(
      "header",
      h("h2", path(chosen)),
      conflict && level(conflict.level),
      conflict?.lines.length > 0 && h("span.note", lineRanges(conflict.lines)),
      h(
        ".tools",
        iconButton("close", "Close the file", () => go({ path: null })),
      ),
    ),
    problem(state.errors.collision),
    comparisons.length
      ? h(".scroller", comparisons.map(comparison))
      : summary(conflict, authors, claimed[chosen]),
  );
}

function summary(conflict, authors, holder) {
  const side = (role, party) => h("li", mark(role), who(party));
  const sides = conflict?.parties.map((party) => side(roleOf(party), party));
  const author = (session) => side(session.id === holder ? "claimed" : "touched", session);
  return [
    nothing(
      MEANINGS[conflict?.level] ?? "There is no conflict in this file.",
      showsPast() && conflict?.level === "collision" && ONLY_LIVE,
    ),
    h("ul.parties", sides ?? authors.map(author)),
  ];
}

function comparison({ left, right, cause, stretches }) {
  return h(
    ".comparison",
    h(".side-name", who(left)),
    h(".side-name", who(right)),
    CAUSES[cause] && nothing(CAUSES[cause]),
    stretches
      .slice(0, MOST_STRETCHES)
      .map((stretch) => [excerpt(stretch.left), excerpt(stretch.right)]),
    stretches.length > MOST_STRETCHES &&
      nothing(`And ${stretches.length - MOST_STRETCHES} more places.`),
  );
}

function excerpt(lines) {
  const line = ({ number, text, collides }) =>
    h(
      ".line",
      { class: collides && "collides" },
      h("span.number", number),
      h(collides ? "mark" : "span", text),
    );
  return h(
    ".stretch",
    lines.length ? lines.map(line) : nothing("No lines here, or they are on another machine."),
  );
}
