// Runs a check on a page of headless Chromium that cannot reach the network.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

export async function withPage(check) {
  const folders = process.env.PATH.split(delimiter);
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM || folders.map((folder) => join(folder, 'chromium')).find(existsSync),
    args: ['--host-resolver-rules=MAP * ~NOTFOUND', '--disable-quic', '--enable-unsafe-swiftshader'],
  });
  try {
    console.log(JSON.stringify(await check(await browser.newPage({ offline: true }))));
  } finally {
    await browser.close();
  }
}
