// The picture is whole without this script, as it must be in an <img>. Names only ever pass
// through textContent, so none can become markup.
'use strict';
const byId = id => document.getElementById(id);
const svg = document.documentElement, MARGIN = 12, GLYPH = 7.3;
const frames = Array.from(byId('frames').children, g => {
  const [title, rect, text] = g.children;
  const [name, weight] = title.textContent.split('\n');
  const [depth, start, size] = g.dataset.place.split(' ').map(Number);
  const short = g.dataset.short || name;
  g.frame = {g, rect, text, name, short, weight, depth, start, end: start + size};
  return g.frame;
});
const all = frames[0];
const hint = 'Click a frame to zoom, press / to search and Escape to reset.';
let zoomed = all, undrawn = null;

function label(name, width) {
  const room = Math.floor((width - 6) / GLYPH), glyphs = Array.from(name);
  if (room < 3) return '';
  return glyphs.length <= room ? name : glyphs.slice(0, room - 1).join('') + '\u2026';
}

function zoom(frame) {
  zoomed = frame;
  const width = svg.getBoundingClientRect().width - 2 * MARGIN;
  const scale = width / (zoomed.end - zoomed.start);
  for (const f of frames) {
    const start = Math.max(f.start, zoomed.start), end = Math.min(f.end, zoomed.end);
    f.g.classList.toggle('hidden', start >= end);
    if (start >= end) continue;
    const x = MARGIN + (start - zoomed.start) * scale, size = (end - start) * scale;
    f.g.classList.toggle('caller', f.depth < zoomed.depth);
    f.rect.setAttribute('x', x);
    f.rect.setAttribute('width', size);
    f.text.setAttribute('x', x + 4);
    f.text.textContent = label(label(f.name, size) === f.name ? f.name : f.short, size);
  }
  byId('reset').classList.toggle('hidden', zoomed === all);
}

function matcher(query) {
  const fold = query === query.toLowerCase();
  const literal = name => (fold ? name.toLowerCase() : name).includes(query);
  try {
    const pattern = new RegExp(query, fold ? 'i' : '');
    return name => literal(name) || pattern.test(name);
  } catch (notAPattern) {
    return literal;
  }
}

// See flamegraph_search.c. Returns every frame that is known, in order of its start.
function readUndrawn() {
  const lines = id => byId(id).textContent.split('\n').slice(0, -1);
  const names = lines('undrawn-names').map(line =>
    ({name: line.slice(line.indexOf(' ') + 1), unlisted: parseInt(line, 10)}));
  let start = 0;
  const listed = lines('undrawn').map(line => {
    const [index, step, size] = line.split(' ').map(Number);
    start += step;
    return {name: names[index].name, start, end: start + size};
  });
  const known = frames.slice(1).concat(listed);
  return {names, known: known.sort((a, b) => a.start - b.start || b.end - a.end)};
}

function coverage(spans) {
  let covered = 0, reach = 0;
  for (const span of spans) {
    covered += Math.max(0, span.end - Math.max(span.start, reach));
    reach = Math.max(reach, span.end);
  }
  return covered;
}

function matchedShare(matches) {
  undrawn = undrawn || readUndrawn();
  const byName = new Map();
  const hits = undrawn.known.filter(f => {
    if (!byName.has(f.name)) byName.set(f.name, matches(f.name) && []);
    return byName.get(f.name) && byName.get(f.name).push(f);
  });
  let least = coverage(hits), most = least;
  for (const {name, unlisted} of undrawn.names.filter(n => n.unlisted && matches(n.name))) {
    least = Math.max(least, coverage(byName.get(name) || []) + unlisted);
    most += unlisted;
  }
  const [low, high] = [least, Math.min(most, all.end)].map(n => (100 * n / all.end).toFixed(2));
  return low === high ? `${low}%` : `${low}% to ${high}%`;
}

function search(query) {
  const matches = matcher(query);
  for (const f of frames)
    f.g.classList.toggle('match', query !== '' && f !== all && matches(f.name));
  byId('frames').classList.toggle('searching', query !== '');
  byId('matched').textContent = query && `Matched ${matchedShare(matches)}`;
}

function describe(frame) {
  const room = svg.getBoundingClientRect().width - 200;
  const details = frame ? `${frame.weight}  ${frame.name}` : hint;
  byId('details').textContent = label(details, room);
  byId('details').classList.toggle('note', !frame);
}

function pinBars() {
  const box = svg.getBoundingClientRect();
  const move = (id, y) => byId(id).setAttribute('transform', `translate(0 ${y})`);
  move('header', Math.max(0, -box.top));
  move('footer', Math.min(0, innerHeight - box.bottom));
}

function reset() {
  byId('search').value = '';
  search('');
  zoom(all);
}

byId('frames').onclick = event => zoom(event.target.parentNode.frame);
byId('frames').onmouseover = event => describe(event.target.parentNode.frame);
byId('frames').onmouseout = () => describe(null);
byId('reset').onclick = () => zoom(all);
byId('search').oninput = event => search(event.target.value);
window.onscroll = pinBars;
window.onresize = () => { zoom(zoomed); pinBars(); };
window.onkeydown = event => {
  const find = event.key === 'f' && (event.ctrlKey || event.metaKey);
  if (event.key === 'Escape') reset();
  if (find || (event.key === '/' && event.target !== byId('search'))) {
    event.preventDefault();
    byId('search').focus();
  }
};
svg.removeAttribute('viewBox');
svg.setAttribute('width', '100%');
byId('controls').classList.remove('hidden');
describe(null);
zoom(all);
scrollTo(0, svg.height.baseVal.value);
pinBars();
