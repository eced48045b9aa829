// page.mjs BROWSER
// Drives HTML reports and SVG flame graphs in one browser. Each line of input is a JSON list of an address and steps,
// such as "box=main"; see `actions`. Each line of output has what was on the screen at first and after each step.
import { createInterface } from 'node:readline';
import { launch } from './browser.mjs';

const WIDE = { width: 1280, height: 1000 };
const PATIENCE_MS = 120000;

async function onScreen() {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const byId = (id) => document.getElementById(id);
  const text = (id) => byId(id)?.textContent;
  if (!document.body) return { status: text('status'), text: all('text').map((line) => line.textContent).join('\n'),
    head: all(':root > text').map((line) => line.getBoundingClientRect().toJSON()), graphTop: byId('graph').y.baseVal.value };
  while (byId('graph') && document.body.getAttribute('aria-busy') !== 'false') await new Promise((resolve) => setTimeout(resolve, 5));
  const boxesIn = (id) => all(`#${id} .box`).map((box) => ({
    name: box.textContent,
    row: parseInt(box.style.top) / 20,
    percent: Math.round((100 * box.getBoundingClientRect().width) / box.parentElement.getBoundingClientRect().width),
    classes: [...box.classList],
    colour: getComputedStyle(box).backgroundColor,
  }));
  const tables = all('table').map(({ id }) => [id, all(`#${id} tbody tr`).map((row) => [...row.children].map((cell) => cell.textContent))]);
  const active = document.activeElement;
  return {
    ...Object.fromEntries(tables),
    boxes: boxesIn('graph'),
    calls: boxesIn('call-rows'),
    range: byId('timeline')?.hidden === false ? [byId('from').value, byId('to').value] : [],
    lanes: all('#lanes svg').map((lane) => Object.fromEntries([...lane.children].map((path) =>
      [path.getAttribute('class'), { colour: getComputedStyle(path).fill, height: path.getBBox().height, outline: path.getAttribute('d') }]))),
    status: [text('box-name'), text('box-cost')],
    callStatus: [text('call-name'), text('call-time')],
    callAxis: all('#call-axis span').map((tick) => tick.textContent),
    figures: Object.fromEntries(all('.figures div').map((figure) => [...figure.children].map((part) => part.textContent))),
    loopEdges: all('#loops tr').map((row) => [...row.querySelectorAll('.number')].map((cell) => Math.round(cell.getBoundingClientRect().right))),
    matched: text('matched'),
    marks: all('mark').map((mark) => mark.textContent),
    alarms: all('.rose, .fell').map((cell) => cell.textContent),
    metrics: Object.fromEntries(all('#metric option').map((option) => [option.value, option.text])),
    switches: Object.fromEntries(all('label:not([hidden]) [type=checkbox]').map(({ id, checked }) => [id, checked])),
    chosen: all('#detail h3')[0]?.textContent,
    chosenLoops: [...new Set(all('[data-loop].chosen').map((part) => `${part.localName} ${part.getAttribute('data-loop')}`))],
    stacks: all('#stacks details').map((stack) => [...stack.querySelectorAll('b, li')].map((line) => line.textContent)),
    panelScroll: byId('detail')?.scrollTop,
    focus: active.id || active.title,
    clipped: all('#functions .name button').filter((name) => name.scrollWidth > name.clientWidth + 1 || name.getBoundingClientRect().right > innerWidth).length,
    isTooWide: document.documentElement.scrollWidth > innerWidth,
    plot: all('.plot rect, .plot text').slice(0, 2).map((part) => getComputedStyle(part).fill),
    address: location.hash,
    text: document.body.innerText,
  };
}

const browser = await launch(process.argv[2]);
const page = await browser.newPage({ viewport: WIDE });
page.setDefaultTimeout(PATIENCE_MS);
let [problems, answer] = [[], ''];
page.on('pageerror', (error) => problems.push(error.message));
page.on('console', (message) => problems.push(message.text()));
page.on('dialog', (dialog) => (dialog.type() === 'prompt' ? dialog.accept(answer) : (problems.push(dialog.message()), dialog.dismiss())));
page.on('request', (request) => /^(file|data|about):/.test(request.url()) || problems.push(request.url()));

// A real click, without the waits of Playwright's own, which take most of a test's time.
async function click(selector, text = null, part = 0.5) {
  const { x, y } = await page.evaluate(([selector, text, part]) => {
    const found = [...document.querySelectorAll(selector)].find((one) => text === null || new RegExp(`^(${text})$`).test(one.textContent));
    if (!found) throw new Error(`no ${selector} reads ${text}`);
    found.scrollIntoView({ block: 'center' });
    const { left, top, width, height } = found.getBoundingClientRect();
    return { x: left + width * part, y: top + height / 2 };
  }, [selector, text, part]);
  await page.mouse.click(x, y);
}

async function press(range) {
  const { x, y, width } = await page.evaluate(() => {
    document.getElementById('lanes').scrollIntoView({ block: 'center' });
    return document.getElementById('lanes').getBoundingClientRect().toJSON();
  });
  const [from, to] = range.split(',').map((part) => x + width * Number(part));
  await page.mouse.move(from, y + 10);
  await page.mouse.down();
  await page.mouse.move(to, y + 10);
}

async function fill(id, text) {
  await page.evaluate((id) => document.getElementById(id).select() || document.getElementById(id).focus(), id);
  await page.keyboard.type(text);
}

// Names are regular expressions for the whole text.
const actions = {
  box: (name) => click('#graph .box', name),
  call: (name) => click('#call-rows .box', name),
  button: (name) => click('button', name),
  cell: (text) => click('#functions td', text),
  click: (selector) => click(selector),
  type: (text) => page.keyboard.type(text),
  key: (key) => page.keyboard.press(key),
  search: (text) => fill('search', text),
  from: (text) => fill('from', text).then(() => page.keyboard.press('Tab')),
  to: (text) => fill('to', text).then(() => page.keyboard.press('Tab')),
  metric: (key) => page.selectOption('#metric', key),
  drag: (range) => press(range).then(() => page.mouse.up()),
  // What a browser sends when it takes over a swipe, to scroll.
  swipe: (range) => press(range).then(() => page.dispatchEvent('#lanes', 'pointercancel')).then(() => page.mouse.up()),
  scrollPanel: () => page.evaluate(() => document.getElementById('detail').scrollTo(0, 1000)),
  back: () => page.evaluate(() => new Promise((resolve) => (addEventListener('hashchange', () => resolve()), history.back()))),
  reload: () => page.reload(),
  dark: () => page.emulateMedia({ colorScheme: 'dark' }),
  async width(pixels) {
    await page.setViewportSize({ ...WIDE, width: Number(pixels) });
    await page.reload();
  },
  async searchSvg(text) {
    answer = text;
    await click('#search');
    await page.waitForFunction((text) => document.getElementById('status').textContent.startsWith(`“${text}”`), text);
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [address, ...steps] = JSON.parse(line);
  const screens = [];
  const look = async () => {
    const limit = new Promise((_, reject) => setTimeout(() => reject(new Error('the page did not get ready')), PATIENCE_MS).unref());
    screens.push(await Promise.race([page.evaluate(onScreen), limit]));
  };
  problems = [];
  try {
    await page.goto(address);
    await look();
    for (const step of steps) {
      const [, action, value] = step.match(/(\w+)=?(.*)/);
      await actions[action](value);
      await look();
    }
  } catch (error) {
    problems.push(error.message);
  }
  console.log(JSON.stringify({ screens, problems }));
  if (steps.includes('dark')) await page.emulateMedia({ colorScheme: 'light' });
  if (steps.some((step) => step.startsWith('width'))) await page.setViewportSize(WIDE);
}
await browser.close();
