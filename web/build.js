// Bundles the page and the worker with the engine that scripts/playground has compiled, into a static site.
import { build } from "esbuild";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const engine = "../build-web/engine";
const site = "../build-web/site";

rmSync(site, { recursive: true, force: true });
await build({
  entryPoints: ["src/index.html", "src/toad.svg", "src/style/style.css", "src/page/main.ts", "src/worker/worker.ts"],
  entryNames: "[name]",
  outdir: site,
  alias: { "emscripten-engine": `${engine}.js` },
  loader: { ".html": "copy", ".svg": "copy", ".woff2": "file", ".dl": "text", ".sql": "text" },
  bundle: true,
  minify: true,
  legalComments: "none",
});
copyFileSync(`${engine}.wasm`, `${site}/engine.wasm`);

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
const licences = Object.keys(packages)
  .filter((folder) => folder && !packages[folder].dev)
  .map((folder) => `${folder.replace("node_modules/", "")}\n\n${readFileSync(`${folder}/LICENSE`, "utf8")}`);
licences.push(
  readFileSync("../build-web/xxhash/xxhash.h", "utf8").split("*/")[0],
  "engine.wasm and worker.js hold parts of Emscripten and musl, which are under the MIT licence.\n",
);
writeFileSync(`${site}/licences.txt`, licences.join("\n\n"));
