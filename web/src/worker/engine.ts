// Calls the functions of engine/bridge.c, and takes their messages.
import instantiate, { type Instance } from "emscripten-engine";
import { type DataFile, type Diagnostic, Failure, type Page, type Progress, type ProofStep } from "../protocol";

export type Pointer = number;

interface Messages {
  error: Diagnostic;
  warning: Diagnostic;
  progress: Progress;
  plan: string;
  printed: string;
  page: Page;
  proof: ProofStep[];
  change: { relation: number; added: Pointer; removed: Pointer };
}

export type Listeners = { [Kind in keyof Messages]?: (message: Messages[Kind]) => void };

type Parameter = string | number | bigint | boolean;

const FOLDER = "/files";
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** The engine's advice for these is about the command line. */
const ADVICE: Partial<Record<string, Partial<Diagnostic>>> = {
  preprocessor: { message: "a browser has no C preprocessor", hint: "Remove the lines that begin with #." },
  "feature-off": { hint: "The command line has it." },
  "out-of-memory": { hint: "The playground has 2 GB." },
};

let instance: Instance;
let listeners: Listeners = {};
const fileVersions = new Map<string, number>();

export async function start(module: WebAssembly.Module, progress: Listeners["progress"]): Promise<void> {
  listeners = { progress };
  instance = await instantiate({
    instantiateWasm(imports, done) {
      done(new WebAssembly.Instance(module, imports));
      return {};
    },
    receive(kind, json) {
      try {
        listeners[kind as keyof Messages]?.(JSON.parse(decoder.decode(json)) as never);
      } catch (error) {
        // This unwinds C's frames, so the engine cannot be used again, as it can after a Failure.
        throw new Error(String(error), { cause: error });
      }
    },
  });
  instance.FS.mkdir(FOLDER);
  instance.FS.chdir(FOLDER);
}

/** Does `work` with these listeners in place of the present ones of their kinds. */
export function listening<Result>(more: Listeners, work: () => Result): Result {
  const outer = listeners;
  listeners = { ...outer, ...more };
  try {
    return work();
  } finally {
    listeners = outer;
  }
}

/** A copy in the engine's memory, to be freed. */
function copyIn(text: string): Pointer {
  if (text.includes("\0")) throw new Failure({ message: "the text has a NUL character" });
  const bytes = encoder.encode(text + "\0");
  const pointer = instance._malloc(bytes.length);
  if (!pointer) throw new Failure({ code: "out-of-memory", message: "out of memory" });
  instance.HEAPU8.set(bytes, pointer);
  return pointer;
}

/** Calls `web_NAME`, and throws its failure. */
export function call(name: string, ...parameters: Parameter[]): number {
  const copies: Pointer[] = [];
  const errors: Diagnostic[] = [];
  try {
    const values = parameters.map((value) => {
      if (typeof value === "string") return (copies[copies.length] = copyIn(value));
      return typeof value === "boolean" ? Number(value) : value;
    });
    const result = listening({ error: (error) => errors.push(error) }, () => instance[`_web_${name}`](...values));
    if (errors.length) throw new Failure({ ...errors[0], ...ADVICE[errors[0].code] });
    return Number(result);
  } finally {
    for (const pointer of copies) instance._free(pointer);
  }
}

/** The same for a function that answers with one message. */
export function ask<Kind extends keyof Messages>(kind: Kind, name: string, ...parameters: Parameter[]): Messages[Kind] {
  const answers: Messages[Kind][] = [];
  listening({ [kind]: (message: Messages[Kind]) => answers.push(message) }, () => call(name, ...parameters));
  return answers[0];
}

/** The statements of a script, each with the space and comments before it. The last may lack its semicolon. */
export function splitSql(script: string): string[] {
  const start = copyIn(script);
  const end = instance.HEAPU8.indexOf(0, start);
  const statements = [];
  for (let at = start, next; at < end; at = next) {
    next = at + (call("sql_length", at) || end - at);
    statements.push(decoder.decode(instance.HEAPU8.subarray(at, next)));
  }
  instance._free(start);
  return statements;
}

/** Makes these the files of the working folder. Nothing else can be written there, as nobody could read it. */
export function setFiles(files: DataFile[]): void {
  instance.FS.chmod(FOLDER, 0o755);
  for (const [name, version] of fileVersions) {
    if (files.some((file) => file.version === version)) continue;
    instance.FS.unlink(name);
    fileVersions.delete(name);
  }
  for (const { name, version, contents } of files.filter((file) => !fileVersions.has(file.name))) {
    instance.FS.writeFile(name, new Uint8Array(new FileReaderSync().readAsArrayBuffer(contents)), { canOwn: true });
    instance.FS.chmod(name, 0o444);
    fileVersions.set(name, version);
  }
  instance.FS.chmod(FOLDER, 0o555);
}
