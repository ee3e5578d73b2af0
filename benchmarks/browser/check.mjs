// Validate each folder's tree.glb, play it in the page, and compare its vertices with the bake's.
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import validator from "gltf-validator";
import { chromium } from "playwright-core";

const [executablePath, ...folders] = process.argv.slice(2);
const home = fileURLToPath(new URL(".", import.meta.url));
const browser = await chromium.launch({
  executablePath,
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-quic"],
});

for (const folder of folders) {
  const { issues } = await validator.validateBytes(readFileSync(join(folder, "tree.glb")));
  const codes = new Set(issues.messages.filter((m) => m.severity < 2).map((m) => m.code));
  let report = `${issues.numErrors} errors, ${issues.numWarnings} warnings ${[...codes]}`;
  if (issues.numErrors) process.exitCode = 1;

  const page = await browser.newPage({ viewport: { width: 1600, height: 520 } });
  const fail = (text) => {
    console.error(text);
    process.exitCode = 1;
  };
  page.on("pageerror", fail);
  page.on("console", (message) => message.type() === "error" && fail(message.text()));
  // Every request is answered from these two folders, so nothing uses the network.
  await page.route("**/*", (route) => {
    const name = decodeURIComponent(new URL(route.request().url()).pathname);
    const path = [folder, home].map((root) => join(root, name)).find(existsSync);
    return path ? route.fulfill({ path }) : route.fulfill({ status: 204 });
  });
  await page.goto("http://localhost/page.html");
  const has = (name) => existsSync(join(folder, name));
  const miss = await page.evaluate(
    async (options) => (await import("/page.mjs")).show(...options),
    [has("tree_textures.json"), has("probe.json")],
  );
  if (miss !== null) report += `; three.js is within ${(100 * miss).toFixed(3)}% of the height`;
  await page.screenshot({ path: join(folder, "three.png"), timeout: 0 });
  await page.close();
  console.log(`RESULT ${basename(folder)}: ${report}`);
}
await browser.close();
