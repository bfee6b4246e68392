// Numbers and times in words.

import { now } from "./state.js";

const UNITS = [
  ["y", 31_536_000],
  ["mo", 2_592_000],
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
];
const NUMBER = new Intl.NumberFormat("en");
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

export const number = (value) => NUMBER.format(value);
export const clock = (time) => CLOCK.format(new Date(time));
export const date = (time) => CALENDAR.format(new Date(time));

export function count(amount, one, many = `${one}s`) {
  return `${number(amount)} ${amount === 1 ? one : many}`;
}

export function span(seconds) {
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? ["s", 1];
  return `${Math.max(Math.floor(seconds / length), 0)}${unit}`;
}

export function ago(time) {
  const seconds = (now() - Date.parse(time)) / 1000;
  return seconds < 1 ? "just now" : `${span(seconds)} ago`;
}

export const left = (time) => span((Date.parse(time) - now()) / 1000);
export const label = ({ agent, branch }) => (branch ? `${agent} on ${branch}` : agent);
export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);

export function lineRanges(ranges) {
  const shown = ranges
    .slice(0, 3)
    .map(([first, last]) => (last > first ? `${first}–${last}` : first));
  const isOne = ranges.length === 1 && ranges[0][1] <= ranges[0][0];
  return `${isOne ? "line" : "lines"} ${shown.join(", ")}${ranges.length > 3 ? ", …" : ""}`;
}
