// Headless browsers that cannot reach the network.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, firefox } from 'playwright-core';

function onPath(program) {
  return process.env.PATH.split(delimiter).map((folder) => join(folder, program)).find(existsSync);
}

export function launch(name) {
  if (name === 'chromium') {
    return chromium.launch({
      executablePath: process.env.CHROMIUM || onPath(name),
      args: ['--host-resolver-rules=MAP * ~NOTFOUND', '--disable-quic', '--enable-unsafe-swiftshader'],
    });
  }
  // This channel drives an ordinary Firefox, through WebDriver BiDi.
  return firefox.launch({
    channel: 'moz-firefox',
    executablePath: onPath(name),
    firefoxUserPrefs: {
      'network.dns.disabled': true,
      'network.trr.mode': 5,
      // Its theme cannot be changed later, so it always has the dark one.
      'layout.css.prefers-color-scheme.content-override': 0,
    },
  });
}

// Runs a check on a page of Chromium, and prints its result as JSON.
export async function withPage(check) {
  const browser = await launch('chromium');
  try {
    console.log(JSON.stringify(await check(await browser.newPage({ offline: true }))));
  } finally {
    await browser.close();
  }
}
