// Shows the running crawl each second, and sends its controls.
let last;

async function showState() {
  const reply = await ask('live').catch(() => null);
  if (!reply?.ok) return (document.getElementById('state').textContent = 'The run has ended.');
  const parts = parse(await reply.text());
  for (const id of ['state', 'activity']) document.getElementById(id).replaceWith(parts.getElementById(id));
  const pace = document.getElementById('pace'), now = { requests: Number(pace.dataset.requests), at: performance.now() };
  if (last) pace.textContent = ((now.requests - last.requests) * 1000 / (now.at - last.at)).toFixed(1);
  last = now;
  setTimeout(showState, 1000);
}

async function steer(action, value) {
  const reply = await ask(`steer/${action}`, { method: 'POST', body: value }).catch(() => null);
  document.getElementById('answer').textContent = reply ? await reply.text() : 'The run has ended.';
  return reply?.ok;
}

for (const form of document.querySelectorAll('form[data-action]')) {
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (await steer(form.dataset.action, form.elements.value.value)) form.reset();
  });
}
for (const button of document.querySelectorAll('button[data-action]')) button.addEventListener('click', () => steer(button.dataset.action, ''));
showState();
