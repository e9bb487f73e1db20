// The built site on the plainest of hosts, in a folder and with no media type for WebAssembly, and a user's actions.
import { test as base, expect, type Page } from "@playwright/test";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { basename, extname } from "node:path";

const TYPES = { ".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml" };

export class Playground {
  constructor(readonly page: Page) {}

  at(selector: string) {
    return this.page.locator(selector);
  }

  async settled() {
    await expect(this.at("body:not(.busy) #status")).toHaveText(/ in |Failed/);
  }

  async example(title: string) {
    await this.at("#examples").selectOption(title);
    await this.settled();
  }

  async language(name: string) {
    await this.page.getByRole("radio", { name, exact: true }).check();
    await this.settled();
  }

  async start(text: string) {
    await this.page.getByLabel("Run as I type").uncheck();
    await this.at(".cm-content").focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(text);
    await this.page.keyboard.press("ControlOrMeta+Enter");
  }

  async run(text: string) {
    await this.start(text);
    await this.settled();
  }

  async command(text: string) {
    await this.at("#command").fill(text);
    await this.at("#command").press("Enter");
    await this.settled();
  }

  async choose(table: string) {
    await this.at(`#tables input[value=${JSON.stringify(table)}]`).check();
  }

  async view(name: string) {
    await this.page.getByRole("radio", { name, exact: true }).check();
  }

  async drop(name: string, text: string) {
    const dataTransfer = await this.page.evaluateHandle(
      ([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
      },
      [name, text],
    );
    await this.at(".cm-content").dispatchEvent("drop", { dataTransfer });
  }

  /** Each row on the page, with bars between its values. */
  rows() {
    return this.at("tbody tr").evaluateAll((rows) =>
      rows.map((row) => [...row.querySelectorAll("td")].map((cell) => cell.textContent).join("|")),
    );
  }

  async expectRows(rows: string[]) {
    await expect.poll(() => this.rows()).toEqual(rows);
  }

  changes(relation: string) {
    return this.page.locator(".change", { has: this.page.getByText(relation, { exact: true }) }).locator("li");
  }
}

export const test = base.extend<{ app: Playground }, { site: string }>({
  site: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern for the fixtures that this one needs
    async ({}, use) => {
      const server = createServer((request, response) => {
        const name = request.url.endsWith("/") ? "index.html" : basename(request.url);
        readFile(new URL(`../../build-web/site/${name}`, import.meta.url)).then(
          (bytes) => response.setHeader("Content-Type", TYPES[extname(name)] ?? "application/octet-stream").end(bytes),
          () => response.writeHead(404).end(),
        );
      });
      await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
      await use(`http://127.0.0.1:${server.address().port}/some/folder/`);
      server.close();
    },
    { scope: "worker" },
  ],

  // Every test also fails on a script's error, and on a request for anything outside the site.
  app: async ({ page, site }, use) => {
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(site) || faults.push(request.url()));
    await page.goto(site);
    const app = new Playground(page);
    await app.settled();
    await use(app);
    expect(faults).toEqual([]);
  },
});

export { expect };
