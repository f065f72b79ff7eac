// The box that finds a place, a group, or an area by its code or name.

import { areaCount, levels, places, texts } from "./areas.js";
import { counted, make, namesOf } from "./panel.js";

const MAX_MATCHES = 8;

/** Drop what a reader may type otherwise: capitals, accents, spaces and punctuation. */
function plain(text) {
  return text
    .normalize("NFD")
    .replace(/[\u0300-\u036f\s\p{P}]/gu, "")
    .toLowerCase();
}

const named = [
  ...places.map((place) => ({ place })),
  ...levels.flatMap(({ groups }) => groups.filter(({ size }) => size).map((group) => ({ group }))),
];
let spellings; // of those and then the areas, made at the first search

/**
 * Find the best matches: whole ones, then those that start alike, and then any other.
 * Failing those, one word may be too many, as in "Clarke County". Returns their numbers.
 */
function matchesOf(query) {
  spellings ??= [
    ...named.map(({ place, group }) => `|${plain((place ?? group).name)}|`),
    ...Array.from({ length: areaCount }, (_, area) => {
      const name = texts.names?.[area];
      const placed = name ? `${plain(name)}|${plain(name + (texts.places?.[area] ?? ""))}|` : "";
      return `|${plain(texts.codes[area])}|${placed}`;
    }),
  ];
  const wanted = plain(query);
  const found = new Set();
  function gather(pattern) {
    for (let k = 0; k < spellings.length; k++) {
      if (spellings[k].includes(pattern)) found.add(k);
    }
  }
  if (wanted) [`|${wanted}|`, `|${wanted}`, wanted].forEach(gather);
  const words = query.trim().split(/\s+/);
  for (let k = words.length - 1; k >= 0 && words.length > 1 && !found.size; k--) {
    gather(`|${plain(words.filter((_, other) => other !== k).join(""))}|`);
  }
  return [...found];
}

function asMatch(k) {
  return named[k] ?? { area: k - named.length };
}

function wordsOf({ place, group, area }) {
  if (group) return [group.name, `${levels[group.depth].noun} ${group.code}`];
  return place ? [place.name, counted(place.areas.length, "area")] : namesOf(area);
}

/** Set up the box. `choose` gets a `place`, a `group` or an `area`. */
export function startSearch(choose) {
  const box = document.getElementById("query");
  const list = document.getElementById("matches");
  const what = places.length ? "a place or an area" : "an area";
  box.placeholder = `Find ${what}${texts.names ? "" : " code"}`;
  box.setAttribute("aria-label", box.placeholder);
  let matches = [];
  let unlisted = 0;
  let current = 0;

  function take(match) {
    show(false);
    choose(match);
  }
  function option(match, k) {
    const [name, ...more] = wordsOf(match);
    const properties = { id: `match-${k}`, onclick: () => take(match) };
    const item = make("li", properties, make("bdi", {}, name), make("small", {}, more.join(" · ")));
    item.setAttribute("role", "option");
    item.setAttribute("aria-selected", k === current);
    return item;
  }
  function show(isOpen) {
    const items = matches.length ? matches.map(option) : [make("li.quiet", {}, "Nothing found")];
    const more = `${unlisted.toLocaleString("en")} more. Keep typing to narrow them down.`;
    list.replaceChildren(...items, ...(unlisted ? [make("li.quiet", {}, more)] : []));
    list.hidden = !isOpen;
    box.setAttribute("aria-expanded", isOpen);
    box.setAttribute("aria-activedescendant", isOpen && matches.length ? `match-${current}` : "");
  }

  box.oninput = () => {
    const found = matchesOf(box.value);
    matches = found.slice(0, MAX_MATCHES).map(asMatch);
    [unlisted, current] = [found.length - matches.length, 0];
    show(Boolean(box.value.trim()));
  };
  box.onblur = () => show(false);
  list.onmousedown = (event) => event.preventDefault(); // the box keeps the focus until the click
  box.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!matches.length || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (!step) return take(matches[current]);
    current = (current + step + matches.length) % matches.length;
    show(true);
  };
}
