// Runs each test of a wasm file in an instance of its own. Usage: node run.mjs FILE [FILTER...]
import { execFileSync } from "node:child_process";
import { readFileSync, renameSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [file, ...filters] = process.argv.slice(2);
const folder = `${file}.bound`;
execFileSync("wasm-bindgen", [file, "--target", "web", "--no-typescript", "--out-dir", folder, "--out-name", "tests"]);
renameSync(`${folder}/tests.js`, `${folder}/tests.mjs`);
const module = new WebAssembly.Module(readFileSync(`${folder}/tests_bg.wasm`));
const names = WebAssembly.Module.exports(module)
  .map((it) => it.name)
  .filter((name) => name.startsWith("test ") && (filters.length === 0 || filters.some((it) => name.includes(it))));

// A test that reaches one of these cannot go on here, and counts as neither passed nor failed.
const lacks = /no filesystem on this platform|this platform cannot catch a panic|this platform has no threads|(failed to spawn thread|cannot listen on).*not supported on this platform/;
const counts = { passed: 0, skipped: 0, failed: 0 };
for (const name of names.sort()) {
  let output = "";
  console.error = console.warn = (text) => (output += `${text.split("\n\nStack:")[0]}\n`);
  const bindings = await import(`${pathToFileURL(folder)}/tests.mjs?${encodeURIComponent(name)}`);
  try {
    bindings.initSync({ module })[name]();
    counts.passed++;
  } catch (error) {
    const reason = output.match(lacks);
    counts[reason ? "skipped" : "failed"]++;
    console.log(reason ? `${name}: skipped: ${reason[0]}` : `${name}: FAILED\n${output}${error.stack}`);
  }
}
console.log(counts);
process.exit(counts.failed > 0 || counts.passed === 0 ? 1 : 0);
