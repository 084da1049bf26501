// A React site on loopback, whose pages get their data late and by `fetch`.
// Usage: node react_site.js PORT PAGES
const http = require('node:http'), esbuild = require('esbuild');

const [port, pages] = process.argv.slice(2).map(Number);

const app = `
import React from 'react';
import ReactDOM from 'react-dom/client';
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
const { outputFiles: [bundle] } = esbuild.buildSync({ stdin: { contents: app, resolveDir: process.env.NODE_PATH }, bundle: true, minify: true, write: false });
const shell = `<!doctype html><title>Shop</title><div id=root></div><script src=/app.js></script>`;

function data(number) {
  const words = Array.from({ length: 120 }, (_, at) => ((number + 1) * 7919 + at * at * 104729).toString(36));
  const children = Array.from({ length: 10 }, (_, at) => number * 10 + at + 1).filter((child) => child < pages);
  return JSON.stringify({ title: `Item ${number}`, text: `Own text of item ${number}: ${words.join(' ')}`, children });
}

http.createServer(({ url }, reply) => {
  const send = (type, body, more) => reply.writeHead(200, { 'Content-Type': type, ...more }).end(body);
  if (url === '/app.js') send('text/javascript', bundle.text, { 'Cache-Control': 'max-age=3600' });
  else if (url.startsWith('/api/')) setTimeout(() => send('application/json', data(Number(url.slice(5)))), 50);
  else if (url === '/' || url.startsWith('/item/')) send('text/html', shell);
  else reply.writeHead(404).end();
}).listen(port, '127.0.0.1');
