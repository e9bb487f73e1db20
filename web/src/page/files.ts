// The files that the user has dropped or picked. They stay in the browser.
import { type DataFile, Failure, type Language, type Program } from "../protocol";
import { freeName } from "../words";
import type { Client } from "./client";
import { button, byId, bytesText, html } from "./dom";

const MOST_DATA_BYTES = 500e6;
const MOST_PROGRAM_BYTES = 5e6;

const list = byId("files", HTMLElement);
const picker = byId("picker", HTMLInputElement);
const headerDialog = byId("header-dialog", HTMLDialogElement);

async function bytesOf(file: File, limit: number): Promise<ArrayBuffer> {
  if (file.size > limit) throw new Failure({ message: `the file "${file.name}" is larger than ${bytesText(limit)}` });
  return file.arrayBuffer().catch(() => {
    throw new Failure({ message: `cannot read "${file.name}"`, hint: "If it is a folder, drop the files in it." });
  });
}

/** Undefined for a file of data. */
export async function programInFile(file: File): Promise<Program | undefined> {
  if (!/\.(dl|sql)$/i.test(file.name)) return undefined;
  const bytes = await bytesOf(file, MOST_PROGRAM_BYTES);
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return { language: /\.sql$/i.test(file.name) ? "sql" : "datalog", text };
  } catch {
    throw new Failure({ message: `the program "${file.name}" is not UTF-8`, hint: "Save it again in that encoding." });
  }
}

export function onFiles(take: (files: File[]) => void): void {
  byId("add-file", HTMLButtonElement).addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    take([...(picker.files ?? [])]);
    picker.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"] as const)
    addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") take([...event.dataTransfer.files]);
    });
}

/** Undefined if the user will not say. */
function askAboutHeader(excerpt: string): Promise<boolean | undefined> {
  byId("header-line", HTMLElement).textContent = excerpt;
  headerDialog.returnValue = "";
  headerDialog.showModal();
  return new Promise((resolve) => {
    headerDialog.onclose = () => resolve(headerDialog.returnValue ? headerDialog.returnValue === "names" : undefined);
  });
}

/** By its name in quotes, or as the default file of an `.input`. */
function isRead(fileName: string, text: string): boolean {
  const inputs = [...text.matchAll(/^\s*\.input\s+([\w.]+(?:\s*,\s*[\w.]+)*)/gm)].flatMap(([, names]) =>
    names.split(/\s*,\s*/),
  );
  const spellings = [JSON.stringify(fileName), `'${fileName.replaceAll("'", "''")}'`];
  return spellings.some((name) => text.includes(name)) || inputs.some((name) => `${name}.facts` === fileName);
}

export class Files {
  all: DataFile[] = [];
  private versions = 0;

  constructor(
    private readonly client: Client,
    private readonly removed: () => void,
  ) {}

  /** Copies the file, so that a later change on the disk does not matter. */
  async add(file: File): Promise<void> {
    const contents = new Blob([await bytesOf(file, MOST_DATA_BYTES)]);
    this.keep([
      ...this.all.filter(({ name }) => name !== file.name),
      { name: file.name, version: ++this.versions, contents },
    ]);
  }

  /** What to add to the program so that it reads the file, unless it does. */
  async loader(name: string, { language, text }: Program): Promise<{ relation: string; text: string } | undefined> {
    if (isRead(name, text)) return undefined;
    const stem = name.replace(/\.[^.]*$/, "");
    const isDeclared = (relation: string): boolean =>
      new RegExp(`(\\.decl|table|view)\\s+"?${relation}\\b`, "i").test(text);
    const relation = freeName(language === "sql" ? stem.toLowerCase() : stem, isDeclared);
    const loading = await this.askForLoader(language, name, relation);
    return loading ? { relation, text: loading } : undefined;
  }

  private async askForLoader(language: Language, name: string, relation: string): Promise<string | undefined> {
    try {
      return await this.client.request("loader", language, this.all, name, relation);
    } catch (error) {
      if (!(error instanceof Failure) || error.diagnostic.code !== "bad-header" || error.diagnostic.file !== name)
        throw error;
      const hasHeader = await askAboutHeader(error.diagnostic.excerpt);
      return hasHeader === undefined
        ? undefined
        : this.client.request("loader", language, this.all, name, relation, hasHeader);
    }
  }

  private keep(files: DataFile[]): void {
    this.all = files;
    const chips = files.map((file) => {
      const remove = (): void => {
        this.keep(this.all.filter((other) => other !== file));
        this.removed();
      };
      return html(
        "li",
        { class: "chip" },
        html("span", { class: "name" }, file.name),
        html("span", { class: "size" }, bytesText(file.contents.size)),
        button({ "aria-label": `Remove ${file.name}` }, remove, "×"),
      );
    });
    list.replaceChildren(...chips);
  }
}
