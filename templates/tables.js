// Searches, sorts, groups and pages the tables. A file has all its rows, and a server is asked for them.
const PAGE_ROWS = 50;
const token = new URLSearchParams(location.search).get('token');
const ask = (path, options) => fetch(path, { ...options, headers: { Authorization: `Bearer ${token}` } });

function parse(html) {
  const template = document.createElement('template');
  template.innerHTML = html;
  return template.content;
}

const GROUPS = {
  folder: (row) => [...row.querySelectorAll('.url > a')].slice(0, 1).map((link) => link.getAttribute('href').replace(/[?#].*/, '').replace(/[^/]*$/, '')),
  source: (row) => [...new Set([...row.querySelectorAll('.source > a')].map((link) => link.getAttribute('href')))],
};

function sortKey(cell) {
  const text = cell.firstChild?.textContent ?? '';
  const isNumber = 'value' in cell.dataset || cell.matches('.count, .status');
  return isNumber ? Number(cell.dataset.value ?? text.replaceAll(',', '')) : text.toLowerCase();
}

function rowsInFile(table) {
  const rest = table.nextElementSibling?.matches('noscript') ? table.nextElementSibling.textContent : '';
  const first = [...table.tBodies[0].rows];
  let all;
  return ({ search, sort, descending, group, within, page }) => {
    all ??= [...first, ...parse(rest).querySelectorAll('tr')].map((row) => ({ row, text: row.textContent.toLowerCase() }));
    const words = search.trim().toLowerCase(), links = (row) => [...row.querySelectorAll('a')].map((link) => link.getAttribute('href').toLowerCase());
    let rows = all.filter(({ row, text }) => text.includes(words) || words.includes('://') && links(row).some((link) => link.includes(words))).map(({ row }) => row);
    const slice = (list) => list.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
    if (group && within === undefined) {
      const sizes = new Map();
      rows.flatMap(GROUPS[group]).forEach((name) => sizes.set(name, (sizes.get(name) ?? 0) + 1));
      return { total: sizes.size, groups: slice([...sizes].sort((a, b) => b[1] - a[1])) };
    }
    if (group) rows = rows.filter((row) => GROUPS[group](row).includes(within));
    if (sort !== undefined) {
      const keyed = rows.map((row) => [sortKey(row.cells[sort]), row]);
      rows = keyed.sort(([a], [b]) => ((a > b) - (a < b)) * (descending ? -1 : 1)).map(([, row]) => row);
    }
    return { total: rows.length, rows: slice(rows) };
  };
}

const rowsOnServer = (name) => async (query) => {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const found = await (await ask(`table/${name}?${new URLSearchParams(given)}`)).json();
  return { ...found, rows: found.groups ? undefined : [...parse(`<table>${found.html}</table>`).querySelectorAll('tr')] };
};

function enliven(tools) {
  const table = tools.nextElementSibling, { search, sort, group, back, next } = tools.elements;
  const select = isServed ? rowsOnServer(tools.dataset.table) : rowsInFile(table);
  let page = 0, within, latest = 0;

  function showPlace(total) {
    const range = total ? `${(page * PAGE_ROWS + 1).toLocaleString('en')}–${Math.min(total, (page + 1) * PAGE_ROWS).toLocaleString('en')}` : '0';
    tools.querySelector('output').textContent = `${range} of ${total.toLocaleString('en')}${within ? ` in ${within}` : ''}`;
    back.disabled = page === 0 && within === undefined;
    next.disabled = (page + 1) * PAGE_ROWS >= total;
  }

  function groupRow([name, size]) {
    const row = parse('<table><tr><td class="url group" colspan="9"><button type="button"></button></td></tr></table>').querySelector('tr');
    row.querySelector('button').textContent = `${size.toLocaleString('en')} · ${name}`;
    row.querySelector('button').addEventListener('click', () => show(0, name));
    return row;
  }

  async function show(newPage, newWithin) {
    [page, within] = [newPage, newWithin];
    const [column, down] = sort.value.split(' '), mine = ++latest;
    const found = await select({ search: search.value, sort: column ? Number(column) : undefined, descending: Boolean(down), group: group.value || undefined, within, page });
    if (mine !== latest) return;
    table.tBodies[0].replaceChildren(...(found.rows ?? found.groups.map(groupRow)));
    table.tHead.hidden = !found.rows;
    showPlace(found.total);
  }

  let typing;
  search.addEventListener('input', () => { clearTimeout(typing); typing = setTimeout(() => show(0, within), 150); });
  sort.addEventListener('change', () => show(0, within));
  group.addEventListener('change', () => show(0));
  back.addEventListener('click', () => (page > 0 ? show(page - 1, within) : show(0)));
  next.addEventListener('click', () => show(page + 1, within));
  tools.addEventListener('submit', (event) => event.preventDefault());
  [...table.tHead.rows[0].cells].forEach((heading, column) => heading.addEventListener('click', () => {
    sort.value = sort.value === String(column) ? `${column} down` : String(column);
    show(0, within);
  }));
  tools.hidden = false;
  showPlace(Number(tools.dataset.total));
  // The server splits a row that has very many members, and so may have more rows than the page knows of.
  if (isServed && table.querySelector('details > i, details li:nth-child(48)')) show(0);
}

document.querySelectorAll('.tools').forEach(enliven);
document.querySelector('.menu').addEventListener('click', ({ target, currentTarget }) => { if (target.matches('a')) currentTarget.open = false; });
document.getElementById('update')?.addEventListener('click', async (event) => {
  event.preventDefault();
  await ask('update', { method: 'POST' });
  location.reload();
});
document.addEventListener('toggle', async ({ target }) => {
  if (!target.matches('.explain[open]') || target.querySelector('dl')) return;
  const url = target.parentElement.querySelector('a').getAttribute('href');
  target.append(parse(await (await ask(`details?${new URLSearchParams({ url })}`)).text()));
}, true);
