// flamegraph.mjs FILE.svg NAME
// Opens a flame graph, zooms into the widest box with that name, searches for it and resets. Prints
// as JSON what was on the screen after each step.
import { pathToFileURL } from 'node:url';
import { withPage } from './browser.mjs';

const [file, name] = process.argv.slice(2);

function onScreen() {
  const whole = document.querySelector('.box rect').getBoundingClientRect().width;
  const boxes = [...document.querySelectorAll('.box:not(.hidden)')].map((box) => ({
    title: box.querySelector('title').textContent,
    depth: Number(box.getAttribute('y')) / Number(box.getAttribute('height')),
    share: box.querySelector('rect').getBoundingClientRect().width / whole,
    isMatch: box.classList.contains('match'),
  }));
  return { boxes, status: document.getElementById('status').textContent };
}

await withPage(async (page) => {
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('dialog', (dialog) => (dialog.type() === 'prompt' ? dialog.accept(name) : errors.push(dialog.message())));
  await page.goto(pathToFileURL(file).href);
  const start = await page.evaluate(onScreen);
  const named = start.boxes.filter((box) => box.title.startsWith(name));
  const widest = named.reduce((best, box) => (box.share > best.share ? box : best));
  await page.locator('.box rect').nth(start.boxes.indexOf(widest)).click();
  const zoomed = await page.evaluate(onScreen);
  await page.locator('#search').click();
  await page.locator('.searching').waitFor({ state: 'attached' });
  const searched = await page.evaluate(onScreen);
  await page.keyboard.press('Escape');
  return { start, zoomed, searched, reset: await page.evaluate(onScreen), errors };
});
