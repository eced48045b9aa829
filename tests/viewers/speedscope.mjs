// speedscope.mjs FILE
// Opens a file in the real speedscope page, and prints the rows of its Sandwich table as JSON.
import { withPage } from './browser.mjs';

await withPage(async (page) => {
  const refusal = new Promise((refuse) => {
    page.on('dialog', (dialog) => refuse(dialog.message()));
    page.on('console', (message) => /^Failed to load format/.test(message.text()) && refuse(message.text()));
  });
  await page.goto(new URL('node_modules/speedscope/dist/release/index.html', import.meta.url).href);
  await page.setInputFiles('input[type=file]', process.argv[2]);
  const complaint = await Promise.race([refusal, page.getByText('Sandwich').click({ timeout: 120000 })]);
  if (complaint) throw new Error(complaint);
  const rows = page.locator('tr:has(td):visible');
  await rows.first().waitFor({ timeout: 120000 });
  return Promise.all((await rows.all()).map((row) => row.locator('td').allInnerTexts()));
});
