// Changing an entry.

import { get, post } from "../api.js";
import { ask, labelled, toast } from "../dialog.js";
import { h } from "../dom.js";
import { label } from "../format.js";
import { select } from "../parts.js";
import { CATEGORIES, IMPORTANCES } from "./labels.js";

const LISTS = ["tags", "links"];

export function pin({ key, pin }) {
  atOnce("remember", { key, pin: !pin }, `${pin ? "Unpinned" : "Pinned"} ${key}.`);
}

export function forget({ key }) {
  atOnce("forget", { key }, `Forgot ${key}. It can be restored.`);
}

export function restore({ key }) {
  atOnce("restore", { key }, `Restored ${key}.`);
}

export function edit(entry) {
  const { key, category, importance } = entry;
  const content = entry.content.replace(/\r\n?/g, "\n"); // As a text area gives it back.
  const before = {
    content,
    category,
    importance,
    tags: entry.tags.join(", "),
    links: entry.links.join(", "),
  };
  const input = (name) => h("input", { name, value: before[name], autocomplete: "off" });
  const choice = (name, options) => select(null, options, before[name], () => {}, { name });
  let { version } = entry;

  async function submit(values) {
    try {
      const saved = await post("remember", {
        key,
        if_version: version,
        ...changes(before, values),
      });
      const masked = saved.masked.length ? " Secrets in it were masked." : "";
      return saved.changed ? `Saved ${key}.${masked}` : "Nothing changed.";
    } catch (error) {
      if (error.code !== "version_mismatch") throw error;
      const { entry: theirs } = await get("entry", { key, versions: 1 });
      version = theirs.version;
      const message = `${label(theirs)} changed this entry meanwhile. Save again to replace it. It now says:`;
      throw Object.assign(new Error(message), { detail: h("p.prose.quote", theirs.content) });
    }
  }

  const form = [
    labelled(
      "Content",
      h("textarea", { name: "content", rows: 8, required: true, value: content }),
    ),
    h(
      ".pair",
      labelled("Category", choice("category", CATEGORIES)),
      labelled("Importance", choice("importance", IMPORTANCES)),
    ),
    h(".pair", labelled("Tags", input("tags")), labelled("Links", input("links"))),
  ];
  ask(["Edit ", h("bdi.key", key)], form, { verb: "Save", submit });
}

/** A save unites lists, so one that was edited is emptied first. */
function changes(before, values) {
  const changed = Object.fromEntries(
    Object.entries(values).filter(([name, value]) => value !== before[name]),
  );
  const origin = "content" in changed ? "human" : null;
  return { ...changed, origin, unset: LISTS.filter((name) => name in changed) };
}

function atOnce(route, body, done) {
  post(route, body).then(
    () => toast(done),
    (error) => toast(error.message),
  );
}
