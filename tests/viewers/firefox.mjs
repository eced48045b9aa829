// firefox.mjs FILE|LINK [COMMAND...]
// Loads a profile with the Firefox Profiler's own loader and prints, as JSON, its threads, total,
// self costs and categories. With a COMMAND of profiler-cli, it prints that command's output.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PROFILER_CLI = fileURLToPath(new URL('node_modules/.bin/profiler-cli', import.meta.url));
const [profile, ...command] = process.argv.slice(2);
const stateFolder = mkdtempSync(join(tmpdir(), 'firefox-check-'));
const daemons = new Set();

function cli(...words) {
  const env = { ...process.env, PROFILER_CLI_SESSION_DIR: stateFolder };
  const done = spawnSync(PROFILER_CLI, words, { encoding: 'utf8', timeout: 120000, maxBuffer: 1 << 28, env });
  if (done.error) throw done.error;
  if (done.status !== 0) throw new Error(`${words.slice(0, 2).join(' ')}: ${done.stderr}${done.stdout}`);
  return done.stdout;
}

const ask = (...words) => JSON.parse(cli(...words, '--json'));

function load() {
  // A link names its own symbol server. Otherwise the default is Mozilla's; Node refuses port 1
  // without connecting, so with that nothing is sent.
  const server = profile.includes('symbolServer=') ? [] : ['--symbol-server', 'http://127.0.0.1:1'];
  try {
    return cli('load', profile, ...server);
  } catch (error) {
    // The daemon gets only 500 ms to start, which is too little on a busy machine.
    const pid = /did not become ready[^]*as pid (\d+)/.exec(error.message)?.[1];
    if (!pid) throw error;
    daemons.add(Number(pid));
  }
  for (const deadline = Date.now() + 60000; ; ) {
    try {
      return cli('status');
    } catch (error) {
      if (/load failed/i.test(error.message) || Date.now() > deadline) throw error;
    }
  }
}

function summarize() {
  const result = { threads: [], total: 0, self: {}, categories: {} };
  const add = (sums, key, value) => (sums[key] = (sums[key] ?? 0) + value);
  // Not `thread info`, which never returns for a thread without samples.
  for (const thread of ask('thread', 'list', '--limit', '0').threads) {
    const samples = ask('thread', 'samples', '--include-idle', '--thread', thread.threadHandle);
    result.threads.push(thread.name);
    result.total += samples.categoryBreakdown.totalSamples;
    for (const row of samples.topFunctionsBySelf) add(result.self, row.name, row.selfSamples);
    for (const row of samples.categoryBreakdown.categories) add(result.categories, row.name, row.samples);
  }
  return JSON.stringify(result);
}

try {
  load();
  console.log(command.length ? cli(...command) : summarize());
} finally {
  // The daemon leaves its pid in our private folder. One that is stuck could not answer `stop`.
  for (const name of readdirSync(stateFolder).filter((name) => name.endsWith('.json')))
    daemons.add(JSON.parse(readFileSync(join(stateFolder, name), 'utf8')).pid);
  for (const pid of daemons) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
  }
  rmSync(stateFolder, { recursive: true, force: true });
}
