// The legend, and the card about an area or a group. Users' text only ever becomes text nodes.

import { allAreas, content, groupsOf, levels, numbers, texts } from "./areas.js";

const FIRST_BARS = 10;
const MAX_ROWS = 500; // of a level; beyond it, only the chosen cluster's groups are listed
const CLARITY = [
  [80, "Belongs clearly"],
  [60, "Belongs fairly clearly"],
  [0, "Borderline"],
];

/** Make an element from "tag.class", its properties, and children that are nodes or text. */
export function make(kind, properties, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

/** Make a button. Its `key` lets it keep the focus when the panel is made again. */
function button(kind, key, isPressed, onclick, ...children) {
  const element = make(`button.${kind}`, { type: "button", onclick }, ...children);
  element.dataset.key = key;
  if (isPressed !== undefined) element.setAttribute("aria-pressed", isPressed);
  return element;
}

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function percent(share) {
  return `${share >= 0.01 ? Math.round(100 * share) : share > 0 ? "<1" : 0}%`;
}

function swatch(colour) {
  const element = make("i.swatch");
  element.style.background = colour;
  return element;
}

/** Make a group's colour, code and name. */
export function titleOf(group) {
  if (!group) return make("span.title", {}, swatch(content.greys.unclassified), "Not classified");
  const words = make("span", {}, make("b", {}, group.code), " ", make("bdi", {}, group.name));
  return make("span.title", {}, swatch(group.colour), words);
}

/** List what an area is called: its name, its code and its place, as far as they differ. */
export function namesOf(area) {
  const found = [texts.names?.[area], texts.codes[area], texts.places?.[area]];
  return [...new Set(found.filter(Boolean))];
}

const classified = levels[0].groups.reduce((sum, group) => sum + group.size, 0);
const hasPeople = levels[0].groups.some((group) => group.people !== null);
const hasUnclassified = allAreas.some((area) => levels[0].labels[area] < 0);

export function levelButtons(state, change) {
  return levels.map(({ groups, noun }, depth) => {
    const isShown = depth === state.depth;
    const onclick = () => change({ depth, only: state.only?.lineage.slice(0, depth + 1).at(-1) });
    return button("level", `level ${depth}`, isShown, onclick, counted(groups.length, noun));
  });
}

/** Make the legend: the shown level's groups, under those that they lie in. */
export function legendRows(state, change) {
  const shown = levels[state.depth].groups.filter((group) => group.size);
  const isListed = ({ lineage }) =>
    shown.length <= MAX_ROWS || lineage.length === 1 || lineage[0] === state.only?.lineage[0];
  const rows = [...new Set(shown.flatMap((group) => group.lineage))]
    .filter(isListed)
    .map((group) => {
      const isAlone = group === state.only;
      const only = isAlone ? undefined : group;
      const share = hasPeople ? group.people : group.size / classified;
      const row = button(
        `row.depth-${group.depth}.${group.depth < state.depth ? "parent" : "leaf"}`,
        `row ${group.code}`,
        isAlone,
        () => change({ only, area: undefined, isOpen: !isAlone }),
        titleOf(group),
        make("small", {}, share === null ? "" : percent(share)),
      );
      row.classList.toggle("off", Boolean(state.only) && !group.lineage.includes(state.only));
      return row;
    });
  const unit = make("span", {}, hasPeople ? "People" : "Areas");
  const heading = make("p.heading", {}, make("span", {}, "Choose one to see it alone"), unit);
  return [heading, ...rows, ...(hasUnclassified ? [make("p.row", {}, titleOf())] : [])];
}

/** Say how clearly an area belongs to its cluster. */
function clarityOf(area, cluster) {
  const isPoorFit = numbers.isPoorFit?.[area] > 0;
  const poorFit = isPoorFit && make("p.quiet", {}, "It is an unusual area, and a poor fit.");
  if (!numbers.membership) return [poorFit];
  const own = numbers.membership[area];
  const second = levels[0].groups[numbers.runnerUp[area]];
  const figure = `${own === 100 ? "over 99" : own}% ${content.membershipWord}`;
  const verdict = make("b", {}, CLARITY.find(([least]) => own >= least)[1]);
  const meter = make("div.meter", {}, make("i"));
  Object.assign(meter.firstChild.style, { width: `${own}%`, background: cluster.colour });
  return [
    make("p", {}, verdict, `: ${figure} of ${levels[0].noun} ${cluster.code}`),
    meter,
    second && own < 95 && make("p.quiet.next", {}, "Next closest:", titleOf(second)),
    poorFit,
  ];
}

function aboutArea({ area, depth, only }, change) {
  const [name, ...more] = namesOf(area);
  const groups = groupsOf(area);
  const rows = groups.map((group) =>
    button(
      "row",
      `own ${group.depth}`,
      group.depth === depth,
      () => change({ depth: group.depth, only: only?.lineage.slice(0, group.depth + 1).at(-1) }),
      titleOf(group),
    ),
  );
  const relative = make("p.quiet", {}, "Each lower name is in comparison with the one above it.");
  return make(
    "section.area",
    {},
    make("h2", { dir: "auto" }, name),
    make("p.quiet", { dir: "auto" }, more.join(" · ")),
    ...(groups.length
      ? [...rows, groups.length > 1 && relative, ...clarityOf(area, groups[0])]
      : [titleOf(), make("p.quiet", {}, "It has too little data, or was left out of the study.")]),
  );
}

function barRow([, label, value, overall, score, reach], topic) {
  const bar = make(reach < 0 ? "i.under" : "i");
  Object.assign(bar.style, {
    left: `${50 + 50 * Math.min(reach, 0)}%`,
    width: `${50 * Math.abs(reach)}%`,
  });
  const name = make("span", {}, make("bdi", {}, label), " ", topic && make("bdi.quiet", {}, topic));
  const figures = make("small", {}, `${value}, against ${overall}`);
  return make("li", {}, name, figures, make("span.bar", {}, bar), make("b", {}, score));
}

/** Chart a group's most marked variables, with the others under their topics. */
function chartOf({ bars }) {
  if (!bars.length) return [];
  const topicOf = ([j]) => content.domains.find(([, variables]) => variables.includes(j))[0];
  const chart = (chosen, hasTopics) =>
    make("ul.chart", {}, ...chosen.map((bar) => barRow(bar, hasTopics && topicOf(bar))));
  const first = bars.slice(0, FIRST_BARS).sort((a, b) => b[5] - a[5]);
  const topics = content.domains.flatMap(([name, variables]) => {
    const own = bars.filter(([j]) => variables.includes(j)).sort((a, b) => a[0] - b[0]);
    return own.length ? [name && make("h4", { dir: "auto" }, name), chart(own)] : [];
  });
  const summary = make("summary", {}, `Show ${counted(bars.length, "variable")}`);
  return [
    make("h3", {}, "What sets it apart"),
    make("p.quiet", {}, "Against all areas. An index of 100 is average, and 200 is twice that."),
    chart(first, true),
    bars.length > FIRST_BARS && make("details", {}, summary, ...topics),
  ];
}

/** List the groups within a group. Choosing one shows it alone. */
function membersOf(group, change) {
  const level = levels[group.depth + 1];
  const members = level?.groups.filter((each) => each.size && each.parent === group.code) ?? [];
  if (members.length < 2) return [];
  const row = (only) => {
    const onclick = () => change({ only, depth: only.depth, area: undefined });
    return button("row", `member ${only.code}`, undefined, onclick, titleOf(only));
  };
  return [make("h3", {}, `The ${level.noun}s within it`), ...members.map(row)];
}

function portraitOf(group, state, change) {
  const { noun } = levels[group.depth];
  const isAlone = group === state.only;
  const people = group.people === null ? "" : ` · ${percent(group.people)} of the people`;
  const toggle = () => change({ only: isAlone ? undefined : group });
  const [chart, members] = [chartOf(group), membersOf(group, change)];
  const words = isAlone ? "Show all again" : `Show this ${noun} alone`;
  return make(
    "section.portrait",
    {},
    make("h2", {}, titleOf(group)),
    make("p.quiet", {}, counted(group.size, "area") + people),
    ...group.texts.map((text) => text && make("p", { dir: "auto" }, text)),
    button("plain", "alone", undefined, toggle, words),
    ...(state.depth > group.depth ? [...members, ...chart] : [...chart, ...members]),
  );
}

/** Make the card about the chosen area or group. It is empty if there is none. */
export function cardParts(state, change) {
  const hasArea = state.area !== undefined;
  const group = hasArea ? groupsOf(state.area).findLast((g) => g.depth <= state.depth) : state.only;
  if (!state.isOpen || !(hasArea || group)) return [];
  const close = button("close", "close", undefined, () =>
    change({ area: undefined, isOpen: false }),
  );
  Object.assign(close, { textContent: "×", title: "Close" }).setAttribute("aria-label", "Close");
  const parts = [
    close,
    hasArea && aboutArea(state, change),
    group && portraitOf(group, state, change),
  ];
  return parts.filter(Boolean);
}
