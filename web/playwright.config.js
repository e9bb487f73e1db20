import { defineConfig } from "@playwright/test";
import { execSync } from "node:child_process";
import process from "node:process";

export default defineConfig({
  outputDir: "../build-web/test-results",
  fullyParallel: true,
  workers: 2,
  timeout: 90_000,
  expect: { timeout: 30_000 },
  reporter: "list",
  projects: ["tests", "bench"].map((name) => ({ name, testDir: name })),
  use: {
    viewport: { width: 1360, height: 860 },
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? execSync("command -v chromium-headless-shell").toString().trim(),
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
});
