// page_speed.mjs FILE.html
// Prints the milliseconds until the flame graph is painted, and those of the slowest of six zooms.
import { pathToFileURL } from 'node:url';
import { withPage } from './browser.mjs';

async function measure() {
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  while (!document.querySelector('.box')) await painted();
  await painted();
  const load = performance.now();
  let zoom = 0;
  for (const part of [0.1, 0.3, 0, 0.5, 0.2, 0]) {
    await painted();
    const boxes = document.querySelectorAll('.box');
    const start = performance.now();
    boxes[Math.floor(part * boxes.length)].dispatchEvent(new MouseEvent('click', { bubbles: true }));
    await painted();
    zoom = Math.max(zoom, performance.now() - start);
  }
  return { load, zoom };
}

await withPage(async (page) => {
  await page.setViewportSize({ width: 1400, height: 900 });
  await page.goto(pathToFileURL(process.argv[2]).href);
  return page.evaluate(measure);
});
