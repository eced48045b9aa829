// page.mjs FILE.html STEP...
// Drives the HTML report, and prints as JSON what it showed at first and after each step. A step is
// box=NAME, button=TEXT, type=TEXT, key=KEY or drag=FROM,TO in parts of the timeline.
import { pathToFileURL } from 'node:url';
import { withPage } from './browser.mjs';

const [file, ...steps] = process.argv.slice(2);

function onScreen() {
  const text = (id) => document.getElementById(id)?.textContent;
  const rows = (id) => [...document.querySelectorAll(`#${id} tbody tr`)].map((row) => [...row.children].map((cell) => cell.textContent));
  const whole = document.querySelector('.sheet')?.getBoundingClientRect().width;
  const boxes = [...document.querySelectorAll('.box')].map((box) => ({
    name: box.textContent,
    row: parseInt(box.getAttribute('style').replace('top:', '')) / 20,
    percent: Math.round((100 * box.getBoundingClientRect().width) / whole),
    classes: [...box.classList],
  }));
  const tables = Object.fromEntries(['functions', 'callers', 'callees', 'lines', 'heap', 'counters'].map((id) => [id, rows(id)]));
  const range = [...document.querySelectorAll('input')].filter(({ type }) => type === 'number').map(({ value }) => value);
  return { ...tables, boxes, range, status: [text('box-name'), text('box-cost')], matched: text('matched'), text: document.body.innerText };
}

await withPage(async (page) => {
  const problems = [];
  const address = pathToFileURL(file).href;
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => problems.push(message.text()));
  page.on('dialog', (dialog) => problems.push(dialog.message()));
  page.on('request', (request) => request.url() === address || problems.push(request.url()));
  await page.goto(address);
  if (await page.locator('#graph').count()) await page.locator('.box').first().waitFor();
  const actions = {
    box: (name) => page.locator('.box').getByText(name, { exact: true }).first().click(),
    button: (name) => page.getByRole('button', { name, exact: true }).first().click(),
    type: (text) => page.keyboard.type(text),
    key: (key) => page.keyboard.press(key),
    async drag(range) {
      await page.locator('#lanes').scrollIntoViewIfNeeded();
      const { x, y, width } = await page.locator('#lanes').boundingBox();
      const [from, to] = range.split(',').map((part) => x + width * Number(part));
      await page.mouse.move(from, y + 10);
      await page.mouse.down();
      await page.mouse.move(to, y + 10);
      await page.mouse.up();
    },
  };
  const screens = [await page.evaluate(onScreen)];
  for (const step of steps) {
    const [, action, value] = step.match(/(\w+)=(.*)/);
    await actions[action](value);
    screens.push(await page.evaluate(onScreen));
  }
  return { screens, problems };
});
