// picture.mjs FILE.html OUT.png WIDTH HEIGHT [light|dark] [BOX]
// A screenshot of a page, after a click on the box of that name. A height of 0 takes all of it.
import { pathToFileURL } from 'node:url';
import { withPage } from './browser.mjs';

const [file, path, width, height, scheme, box] = process.argv.slice(2);

await withPage(async (page) => {
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  await page.setViewportSize({ width: Number(width), height: Number(height) || 900 });
  await page.emulateMedia({ colorScheme: scheme === 'dark' ? 'dark' : 'light' });
  await page.goto(pathToFileURL(file).href);
  if (await page.locator('#graph').count()) await page.locator('.box').first().waitFor();
  if (box) await page.locator('.box', { hasText: box }).first().click();
  await page.mouse.move(0, 0);
  await page.screenshot({ path, fullPage: !Number(height) });
  return errors;
});
