// A React site on loopback, whose pages get their data late and by `fetch`.
// Usage: node react_site.js PORT PAGES
const fs = require('fs'), http = require('http'), path = require('path');

const [port, pages] = process.argv.slice(2).map(Number);
const library = (name) => fs.readFileSync(path.join(path.dirname(require.resolve(name)), `umd/${name}.production.min.js`));

const app = `
const h = React.createElement;
function Page() {
  const [page, setPage] = React.useState();
  React.useEffect(() => {
    setTimeout(() => fetch('/api/' + (location.pathname.split('/')[2] || 0)).then((reply) => reply.json()).then(setPage), 100);
  }, []);
  if (!page) return h('p', null, 'Loading');
  document.title = page.title;
  const links = page.children.map((child) => h('a', { key: child, href: '/item/' + child }, 'Item ' + child));
  return h('main', null, h('h1', null, page.title), h('p', null, page.text), h('nav', null, links));
}
ReactDOM.createRoot(document.getElementById('root')).render(h(Page));`;
const scripts = { '/react.js': library('react'), '/react-dom.js': library('react-dom'), '/app.js': app };
const shell = `<!doctype html><title>Shop</title><div id=root></div>${Object.keys(scripts).map((name) => `<script src=${name}></script>`).join('')}`;

function data(number) {
  const words = Array.from({ length: 120 }, (_, at) => ((number + 1) * 7919 + at * at * 104729).toString(36));
  const children = Array.from({ length: 10 }, (_, at) => number * 10 + at + 1).filter((child) => child < pages);
  return JSON.stringify({ title: `Item ${number}`, text: `Own text of item ${number}: ${words.join(' ')}`, children });
}

http.createServer(({ url }, reply) => {
  const send = (type, body, more) => reply.writeHead(200, { 'Content-Type': type, ...more }).end(body);
  if (scripts[url]) send('text/javascript', scripts[url], { 'Cache-Control': 'max-age=3600' });
  else if (url.startsWith('/api/')) setTimeout(() => send('application/json', data(Number(url.slice(5)))), 50);
  else if (url === '/' || url.startsWith('/item/')) send('text/html', shell);
  else reply.writeHead(404).end();
}).listen(port, '127.0.0.1');
