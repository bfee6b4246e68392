// Dialogs. They are drawn once and outside of the page, so no push disturbs what is typed in them.

import { h, render } from "./dom.js";
import { problem } from "./parts.js";
import { change } from "./state.js";

const TOAST_TIME = 5000;
let toastTimer;

export function toast(text) {
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => change({ toast: "" }), TOAST_TIME);
  change({ toast: text });
}

export function inform(title, body) {
  open(title, body, [closeButton("Close")]);
}

/**
 * `submit` gets the form's values, and returns what to tell the person. If it throws, the dialog
 * stays open and shows the error with its `detail`.
 */
export function ask(title, body, { verb, isDestructive, submit }) {
  const kind = isDestructive ? "danger" : "primary";
  const buttons = [
    closeButton("Cancel"),
    h("button.button", { class: kind, type: "submit" }, verb),
  ];
  const dialog = open(title, body, buttons);
  const form = dialog.querySelector("form");
  let isBusy = false;
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    try {
      toast(await submit(Object.fromEntries(new FormData(form))));
      dialog.close();
    } catch (error) {
      render(form.querySelector(".outcome"), problem(error), error.detail);
    }
    isBusy = false;
  };
}

export function labelled(text, control) {
  return h("label", h("span", text), control);
}

function open(title, body, buttons) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  dialog.setAttribute("aria-labelledby", "dialog-title");
  dialog.onclose = () => dialog.remove();
  const outcome = h(".outcome", { role: "alert" });
  render(
    dialog,
    h("form", h("h2", { id: "dialog-title" }, title), body, outcome, h("footer", buttons)),
  );
  dialog.showModal();
  return dialog;
}

function closeButton(text) {
  const onclick = (event) => event.target.closest("dialog").close();
  return h("button.button", { type: "button", onclick }, text);
}
