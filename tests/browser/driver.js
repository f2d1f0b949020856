// Drives headless Chromium for tests/support/browser.rs. Each line of input is [command, person, ...arguments],
// and is answered by a line: {"value": ...} or {"error": ...}. Each person has a browser profile of their own.
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";

import axe from "axe-core";
import { chromium } from "playwright-core";

const answer = console.log;
// The provider remarks on its quick-start settings, and standard output is for answers.
console.log = console.info = console.warn = () => {};
const { startProvider } = await import("./provider.js");

const SIZES = { desktop: { width: 1100, height: 760 }, phone: { width: 360, height: 740 } };

const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", 'command -v "${CHROMIUM:-chromium}"'], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const pages = new Map();

async function pageOf(person) {
  if (!pages.has(person)) {
    const context = await browser.newContext({ viewport: SIZES.desktop, locale: "en-GB", timezoneId: "Europe/Berlin" });
    context.setDefaultTimeout(60_000);
    const page = Object.assign(await context.newPage(), { troubles: [] });
    page.on("pageerror", (error) => page.troubles.push(error.message));
    page.on("dialog", (dialog) => page.troubles.push(dialog.message()) && dialog.dismiss());
    page.on("console", (line) => line.text().includes("Content Security Policy") && page.troubles.push(line.text()));
    pages.set(person, page);
  }
  return pages.get(person);
}

const control = (page, name) => page.locator("a, button, summary").filter({ hasText: name, visible: true }).first();

const commands = {
  open: async (page, url) => (await page.goto(url)).status(),
  back: async (page) => void (await page.goBack()),
  url: (page) => page.url(),
  text: (page) => page.locator("body").innerText(),
  wait: (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
  async click(page, name) {
    const exact = control(page, new RegExp(`^\\s*${name.replace(/\W/g, "\\$&")}\\s*$`));
    await control(page, name).waitFor();
    await ((await exact.count()) ? exact : control(page, name)).click();
    await page.waitForLoadState();
  },
  // By the keyboard alone. "tick " and a row's text names that row's box.
  async press(page, name) {
    const focused = () => page.evaluate(() => document.activeElement.matches("a, button, summary, input") && (document.activeElement.matches(".ticked input") ? `tick ${document.getElementById(document.activeElement.value).innerText}` : document.activeElement.innerText));
    for (let tabs = 0; !(await focused() || "").includes(name) || (await focused()).startsWith("tick ") !== name.startsWith("tick "); tabs++) {
      if (tabs === 60) throw new Error(`Tab never reaches ${name}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press(name.startsWith("tick ") ? "Space" : "Enter");
  },
  fill: (page, label, text) => page.getByLabel(label).first().fill(text),
  tick: (page, label, isOn) => page.getByRole("checkbox", { name: label }).first().setChecked(isOn),
  choose: (page, label) => page.getByRole("radio", { name: label }).first().check(),
  // Moves the pointer across a control, and leaves it there.
  async point(page, name) {
    const { x, y, height } = await control(page, name).boundingBox();
    await page.mouse.move(x + 40, y + height / 2, { steps: 3 });
  },
  addCookie: (page, cookie) => page.context().addCookies([cookie]),
  forgetCookies: (page) => page.context().clearCookies({ name: "precedent-session" }),
  isEnabled: (page, name) => control(page, name).isEnabled(),
  evaluate: (page, script) => page.evaluate(script),
  cookies: (page) => page.context().cookies(),
  // What axe finds and whatever else is wrong, at each size in light and dark. With a path, it saves screenshots too.
  async inspect(page, path) {
    const found = page.troubles.splice(0);
    await page.evaluate(axe.source);
    for (const [size, colorScheme] of [["phone", "dark"], ["phone", "light"], ["desktop", "dark"], ["desktop", "light"]]) {
      await Promise.all([page.setViewportSize(SIZES[size]), page.emulateMedia({ colorScheme })]);
      if (path) await page.screenshot({ path: `${path}-${size}-${colorScheme}.png`, fullPage: true });
      if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) found.push(`too wide for a ${size}`);
      if (path || (size === "phone") === (colorScheme === "dark")) {
        const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"], preload: false }));
        found.push(...violations.map((it) => `${size}, ${colorScheme}: ${it.id} (${it.impact}) at ${it.nodes[0].html}`));
      }
    }
    return found;
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, person, ...rest] = JSON.parse(line);
  try {
    const value = command === "provider" ? startProvider(rest[0], rest.slice(1)) : commands[command](await pageOf(person), ...rest);
    answer(JSON.stringify({ value: await value }));
  } catch (error) {
    const shown = await pages.get(person)?.locator("body").innerText().catch(() => "");
    answer(JSON.stringify({ error: `${error.message}\nThe page says:\n${shown}` }));
  }
}
await browser.close();
process.exit();
