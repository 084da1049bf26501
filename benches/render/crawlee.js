// Crawlee's Playwright crawler, told what to wait for and held at a fixed number of tabs.
// Usage: node crawlee.js SEED TABS BROWSER
const { PlaywrightCrawler, Configuration, log } = require('@crawlee/playwright');

const [seed, tabs, executablePath] = process.argv.slice(2);
log.setLevel(log.LEVELS.ERROR);
new PlaywrightCrawler({
  minConcurrency: Number(tabs),
  maxConcurrency: Number(tabs),
  launchContext: { launchOptions: { executablePath } },
  async requestHandler({ page, enqueueLinks }) {
    console.log(await page.locator('main p').textContent());
    await enqueueLinks();
  },
}, new Configuration({ persistStorage: false })).run([seed]);
