// Headless browsers that cannot reach the network.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium, firefox } from 'playwright-core';

function onPath(program) {
  return process.env.PATH.split(delimiter).map((folder) => join(folder, program)).find(existsSync);
}

// A browser gets none of the user's environment. A proxy named there would look up hosts for it, it would leave files
// in the home folder, and Firefox does not start as root if that folder is another user's.
function ownEnvironment() {
  const home = mkdtempSync(join(tmpdir(), 'sear-browser-'));
  process.on('exit', () => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  return { PATH: process.env.PATH, TMPDIR: tmpdir(), HOME: home };
}

export function launch(name) {
  if (name === 'chromium') {
    return chromium.launch({
      executablePath: process.env.CHROMIUM || onPath(name),
      env: ownEnvironment(),
      args: ['--host-resolver-rules=MAP * ~NOTFOUND', '--no-proxy-server', '--disable-quic', '--enable-unsafe-swiftshader'],
    });
  }
  // This channel drives an ordinary Firefox, through WebDriver BiDi.
  return firefox.launch({
    channel: 'moz-firefox',
    executablePath: onPath(name),
    env: ownEnvironment(),
    firefoxUserPrefs: {
      'network.proxy.type': 0,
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
