// All that the page knows. Views are functions of it.

export const state = {
  /** The view, the moment and the choices in it. See `address.js`. */
  address: {},
  /** Our link to the dashboard's server: connecting, open, lost or refused. */
  link: "connecting",
  /** The last beat of the event stream. */
  beat: null,
  /** The address that `data` and `errors` answer, which lags while a request is out. */
  shown: null,
  data: {},
  errors: {},
  playing: false,
  speed: 1,
  toast: "",
};

const listeners = [];

export function onChange(listener) {
  listeners.push(listener);
}

export function change(fields) {
  Object.assign(state, fields);
  listeners.forEach((listener) => listener());
}

export const head = () => state.beat?.head ?? 0;
export const position = () => Math.min(state.address.at ?? head(), head());
export const isLive = () => state.address.at === undefined;
export const isConnected = () => state.link === "open" && state.beat?.broker !== "away";
export const showsPast = () => state.shown?.at !== undefined;

/** The time that ages count from, in milliseconds: the shown event's, or the server's present. */
export function now() {
  const time = showsPast() ? state.data.events?.events.at(-1)?.time : state.beat?.time;
  return time ? Date.parse(time) : Date.now();
}

/** Why nothing can be changed at present, or "" when it can. */
export function hindrance() {
  if (!isLive() || showsPast()) return "The past cannot be changed. Go live first.";
  if (!isConnected()) return "The broker is away.";
  return state.data.status?.read_only ? "This dashboard's key is read-only." : "";
}
