const assert = require("node:assert");
const { createReadStream } = require("node:fs");
const { createServer } = require("node:http");
const { extname } = require("node:path");
const { chromium } = require("playwright-core");

const site = process.argv[2];

const types = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

async function main() {
  const server = createServer((request, response) => {
    const path = new URL(request.url, "http://localhost").pathname;
    response.setHeader("Content-Type", types[extname(path)] ?? "application/octet-stream");
    createReadStream(site + path).on("error", () => response.writeHead(404).end()).pipe(response);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve).unref());
  const args = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args });
  const page = await browser.newPage({ viewport: { width: 800, height: 500 } });
  page.setDefaultTimeout(180_000);
  page.on("console", (it) => it.type() === "error" && console.error(it.text()));
  const open = async () => {
    const started = page.waitForEvent("console", (it) => it.text().includes("Playing:"));
    await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
    return (await started).text();
  };
  const hold = async (key, frames) => {
    await page.keyboard.down(key);
    for (let frame = 0; frame < frames; frame++) await page.evaluate(() => new Promise(requestAnimationFrame));
    await page.keyboard.up(key);
  };

  assert.match(await open(), /Health 100, no items/);
  await page.click("canvas");
  // The way north leads past the elder.
  await hold("ArrowUp", 120);
  for (const key of ["t", "s"]) await hold(key, 3);
  await page.waitForFunction(() => Object.keys(localStorage).some((it) => it.includes("slot-quick")));
  assert.match(await open(), /Besiegt den Rattenkönig/);
  await hold("Shift", 10);
  await page.screenshot({ path: `${site}/../web.png` });
  await browser.close();
  console.log("The save and the language have survived a reload.");
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
