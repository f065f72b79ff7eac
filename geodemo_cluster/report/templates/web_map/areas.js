// The areas and their groups, unpacked from the page. Positions are in cells of a fine grid.

export const content = JSON.parse(document.getElementById("content").textContent);

function inflated(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

/** Undo `_by_byte` in web_map.py. */
async function wholeNumbers(text) {
  const bytes = new Uint8Array(await inflated(text).arrayBuffer());
  const n = bytes.length / 4;
  const found = new Int32Array(n);
  for (let i = 0; i < n; i++) {
    const code =
      bytes[i] | (bytes[n + i] << 8) | (bytes[2 * n + i] << 16) | (bytes[3 * n + i] << 24);
    found[i] = (code >>> 1) ^ -(code & 1);
  }
  return found;
}

/** List the sum of all the values before each, and then their total. */
function runningSums(values) {
  const sums = new Int32Array(values.length + 1);
  for (let i = 0; i < values.length; i++) sums[i + 1] = sums[i] + values[i];
  return sums;
}

const unpacking = Object.entries(content.numbers).map(async ([key, text]) => [
  key,
  await wholeNumbers(text),
]);
export const texts = await inflated(content.texts).json();
export const numbers = Object.fromEntries(await Promise.all(unpacking));
export const areaCount = numbers.ringCounts.length;
export const xs = runningSums(numbers.eastSteps).subarray(1);
export const ys = runningSums(numbers.southSteps).subarray(1);
export const ringStarts = runningSums(numbers.ringSizes);
export const firstRings = runningSums(numbers.ringCounts);
export const allAreas = Int32Array.from({ length: areaCount }, (_, area) => area).filter(
  (area) => numbers.ringCounts[area],
);

export const levels = content.levels;
export const groupsByCode = new Map();
for (const [depth, level] of levels.entries()) {
  level.labels = numbers[`level${level.number}`];
  for (const [position, group] of level.groups.entries()) {
    const above = levels[depth - 1]?.byCode.get(group.parent)?.lineage ?? [];
    Object.assign(group, { depth, position, lineage: [...above, group] });
    if (!groupsByCode.has(group.code)) groupsByCode.set(group.code, group);
  }
  level.byCode = new Map(level.groups.map((group) => [group.code, group]));
}

/** List an area's groups, from the top level down as far as it has any. */
export function groupsOf(area) {
  return levels.map((level) => level.groups[level.labels[area]]).filter(Boolean);
}

// Each area's box, and the middle and width of its largest ring.
export const [wests, norths, easts, souths, middleXs, middleYs, widths] = Array.from(
  { length: 7 },
  () => new Int32Array(areaCount),
);

function measure(area) {
  wests[area] = norths[area] = 2 ** 31 - 1;
  for (let ring = firstRings[area]; ring < firstRings[area + 1]; ring++) {
    let west = 2 ** 31;
    let north = west;
    let east = 0;
    let south = 0;
    for (let i = ringStarts[ring]; i < ringStarts[ring + 1]; i++) {
      west = Math.min(west, xs[i]);
      east = Math.max(east, xs[i]);
      north = Math.min(north, ys[i]);
      south = Math.max(south, ys[i]);
    }
    wests[area] = Math.min(wests[area], west);
    easts[area] = Math.max(easts[area], east);
    norths[area] = Math.min(norths[area], north);
    souths[area] = Math.max(souths[area], south);
    const width = (east - west + south - north) / 2;
    if (width >= widths[area]) {
      widths[area] = width;
      middleXs[area] = (west + east) / 2;
      middleYs[area] = (north + south) / 2;
    }
  }
}
allAreas.forEach(measure);

/** Find the middle one of some areas' values. */
function median(values, areas) {
  return areas.map((area) => values[area]).sort()[areas.length >> 1];
}

export const typicalWidth = median(widths, allAreas);

/** How open each area's country is: 0 in a town, and 1 more for each doubling of width, up to 3. */
export const openness = widths.map((width) =>
  Math.min(Math.max(Math.log2(width / typicalWidth), 0), 3),
);

/** Find the box round some areas. */
export function boxOf(areas) {
  const end = (pick, sides) => areas.reduce((so, area) => pick(so, sides[area]), sides[areas[0]]);
  return [end(Math.min, wests), end(Math.min, norths), end(Math.max, easts), end(Math.max, souths)];
}

/** List an area's rings, each as its [x, y] pairs. */
export function ringsOf(area) {
  return Array.from({ length: numbers.ringCounts[area] }, (_, k) => {
    const start = ringStarts[firstRings[area] + k];
    const length = numbers.ringSizes[firstRings[area] + k];
    return Array.from({ length }, (_, i) => [xs[start + i], ys[start + i]]);
  });
}

/** Find where an area's outline crosses a row, from west to east. */
export function crossings(area, y) {
  const found = [];
  for (let ring = firstRings[area]; ring < firstRings[area + 1]; ring++) {
    const end = ringStarts[ring + 1];
    for (let i = ringStarts[ring], j = end - 1; i < end; j = i++) {
      if (ys[i] > y !== ys[j] > y) {
        found.push(xs[i] + ((y - ys[i]) * (xs[j] - xs[i])) / (ys[j] - ys[i]));
      }
    }
  }
  return found.sort((a, b) => a - b);
}

/** Find the smallest area that holds a position. Points within `reach` come first. */
export function areaAt(x, y, reach) {
  let found;
  let least = Infinity;
  for (const area of allAreas) {
    if (x < wests[area] - reach || x > easts[area] + reach) continue;
    if (y < norths[area] - reach || y > souths[area] + reach) continue;
    let size = Infinity;
    if (!widths[area]) {
      const gaps = ringsOf(area).map(([point]) => Math.hypot(point[0] - x, point[1] - y));
      size = gaps.reduce((a, b) => Math.min(a, b)) - reach;
      if (size > 0) continue;
    } else if (crossings(area, y).filter((crossing) => crossing < x).length % 2) {
      size = widths[area];
    }
    if (size < least) [found, least] = [area, size];
  }
  return found;
}

/** The places that areas lie in, with the largest towns first. */
export const places = [];
const placesByName = new Map();
for (const area of texts.places ? allAreas : []) {
  const name = texts.places[area];
  if (!placesByName.has(name)) placesByName.set(name, []);
  placesByName.get(name).push(area);
}
placesByName.delete("");
for (const [name, members] of placesByName) {
  const areas = Int32Array.from(members);
  const townAreas = members.filter((area) => !openness[area]).length;
  places.push({ name, areas, townAreas, x: median(middleXs, areas), y: median(middleYs, areas) });
}
places.sort((a, b) => b.townAreas - a.townAreas || b.areas.length - a.areas.length);
