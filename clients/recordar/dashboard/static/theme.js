// The system's colour scheme, unless the person has chosen the other one.

const root = document.documentElement;
const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

export function restoreTheme() {
  root.dataset.theme = storage()?.getItem("theme") ?? "";
}

export function switchTheme() {
  const other = (root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark";
  root.dataset.theme = other === systemTheme() ? "" : other;
  storage()?.setItem("theme", root.dataset.theme);
}

/** A browser that blocks cookies throws at the mere sight of it. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}
