// The page's entry: connects the editor, the worker and the panels.
import { type Diagnostic, Failure, type Language, type Outcome, type Program } from "../protocol";
import { changeList } from "./changes";
import { Client, Stopped } from "./client";
import { byId, bytesText, digits, html, note } from "./dom";
import { Editor } from "./editor";
import { examples } from "./examples";
import { Files, onFiles, programInFile } from "./files";
import { problems } from "./problems";
import { Results } from "./results";
import { linkTo, programIn } from "./share";

const TYPING_PAUSE_MS = 350;

const exampleList = byId("examples", HTMLSelectElement);
const languageList = byId("languages", HTMLFormElement);
const runsWhileTyping = byId("live", HTMLInputElement);
const stopButton = byId("stop", HTMLButtonElement);
const status = byId("status", HTMLElement);
const progress = byId("progress", HTMLElement);
const problemPanel = byId("problems", HTMLElement);
const changePanel = byId("changes", HTMLElement);
const commandBox = byId("command", HTMLInputElement);

const editor = new Editor(byId("editor", HTMLElement), edited);
const client = new Client({
  busy(isBusy) {
    document.body.classList.toggle("busy", isBusy);
    stopButton.ariaDisabled = String(!isBusy);
    progress.textContent = "";
  },
  progress({ round, bytes }) {
    progress.textContent = `${round > 1 ? `round ${digits(round)}, ` : ""}${bytesText(bytes)}`;
  },
  crashed(failure) {
    reset("Failed");
    showProblems(failure.diagnostic);
  },
});
const results = new Results(client, (line) => editor.reveal(line));
const files = new Files(client, () => attempt(run()));

/** The text that was last in the editor under the other language. */
const drafts: Record<Language, string> = { datalog: "", sql: "" };
let typingTimer = 0;
let isRunning = false;

function showProblems(error?: Diagnostic, warnings: Diagnostic[] = []): void {
  problemPanel.replaceChildren(...problems(error, warnings, editor));
  editor.mark(error, warnings);
}

function attempt(work: Promise<void>): void {
  work.catch((error: unknown) => {
    if (error instanceof Failure) showProblems(error.diagnostic);
    else if (!(error instanceof Stopped)) throw error;
  });
}

/** Ends whatever is running, and forgets the database. */
function reset(state: string): void {
  clearTimeout(typingTimer);
  client.stop();
  isRunning = false;
  status.textContent = state;
  showProblems();
  results.clear("Run the program to see its relations.");
  changePanel.replaceChildren(note("Edit a fact, or enter a command, to see what that adds and removes downstream."));
  document.body.classList.remove("stale");
}

function showChanges(outcome: Outcome, verb: string, before: HTMLElement[] = []): void {
  const { error, milliseconds: ms, printed, changes } = outcome;
  const time = ms < 1 ? "under 1 ms" : ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(2)} s`;
  status.textContent = error ? "Failed" : `${verb} in ${time}`;
  if (printed) before.push(html("pre", { class: "printed" }, printed));
  if (changes && (changes.length || !error)) before.push(...changeList(outcome));
  if (before.length) changePanel.replaceChildren(...before);
}

/** Brings the database up to date with the editor, and then shows the table `wanted`. */
async function run(wanted?: string): Promise<void> {
  clearTimeout(typingTimer);
  if (isRunning) reset("");
  const { program } = editor;
  remember();
  isRunning = true;
  status.textContent = "Running…";
  const outcome = await client.request("run", program, files.all);
  isRunning = false;
  const isCurrent = program.text === editor.program.text;
  if (isCurrent) showProblems(outcome.error, outcome.warnings);
  showChanges(outcome, outcome.changes ? "Updated" : "Ran");
  document.body.classList.toggle("stale", Boolean(outcome.error));
  const output = /^\s*\.(?:output|printsize)\s+([\w.]+)/m.exec(program.text)?.[1];
  if (!outcome.error) results.show(outcome, wanted, output);
  if (!isCurrent) edited();
}

/** Keeps the text in the browser's history, so that Reload and Back find it. */
function remember(): void {
  if (editor.program.text !== (history.state as Program | null)?.text)
    history.replaceState(editor.program, "", location.pathname + location.search);
}

function edited(): void {
  exampleList.value = "";
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => {
    remember();
    if (runsWhileTyping.checked && !isRunning) attempt(run());
  }, TYPING_PAUSE_MS);
}

async function command(text: string): Promise<void> {
  const outcome = await client.request("command", text);
  showChanges(outcome, "Done", problems(outcome.error, outcome.warnings));
  results.show(outcome, outcome.answer);
}

function show(program: Program): void {
  reset("");
  editor.open(program);
  document.body.dataset.language = program.language;
  (languageList.elements.namedItem("language") as RadioNodeList).value = program.language;
  const example = examples.find(({ text }) => text === program.text);
  exampleList.value = example?.title ?? "";
  commandBox.value = "";
  commandBox.placeholder =
    example?.command ?? (program.language === "sql" ? "Any statement of SQL" : "+fact.  -fact.  ?- query.  or SQL");
}

/** Shows another program, as a new entry in the browser's history. */
function open({ language, text }: Program): void {
  remember();
  drafts[editor.program.language] = editor.program.text;
  history.pushState({ language, text }, "", location.pathname + location.search);
  show({ language, text });
}

async function arrive(): Promise<void> {
  const kept = history.state as Program | null;
  show(kept ?? examples[0]);
  const shared = kept ? undefined : await programIn(location.hash);
  if (shared) {
    history.replaceState(shared, "");
    show(shared);
  }
  await run();
}

async function takeFiles(dropped: File[]): Promise<void> {
  const names = [];
  for (const file of dropped) {
    const program = await programInFile(file);
    if (program) open(program);
    else {
      await files.add(file);
      names.push(file.name);
    }
  }
  let wanted;
  for (const name of names) {
    status.textContent = `Reading ${name}…`;
    const loader = await files.loader(name, editor.program).finally(() => (status.textContent = ""));
    if (loader) editor.append(loader.text);
    wanted = loader?.relation ?? wanted;
  }
  await run(wanted);
}

async function share(): Promise<void> {
  const link = byId("link", HTMLInputElement);
  link.value = await linkTo(editor.program);
  byId("link-files", HTMLElement).hidden = !files.all.length;
  byId("share-dialog", HTMLDialogElement).showModal();
  link.select();
}

exampleList.append(...examples.map(({ title }) => html("option", {}, title)));
exampleList.addEventListener("change", () => {
  open(examples.filter(({ title }) => title === exampleList.value)[0]);
  attempt(run());
});
languageList.addEventListener("change", () => {
  const language = new FormData(languageList).get("language") as Language;
  open({ language, text: drafts[language] });
  attempt(run());
});
byId("run", HTMLButtonElement).addEventListener("click", () => attempt(run()));
stopButton.addEventListener("click", () => {
  if (client.isBusy) reset("Stopped");
});
byId("share", HTMLButtonElement).addEventListener("click", () => attempt(share()));
byId("copy", HTMLButtonElement).addEventListener("click", () => {
  byId("link", HTMLInputElement).select();
  // navigator.clipboard is absent under plain HTTP.
  document.execCommand("copy");
});
byId("console", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  if (!commandBox.value.trim() && exampleList.value) commandBox.value = commandBox.placeholder;
  commandBox.select();
  attempt(command(commandBox.value));
});
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  attempt(run());
});
addEventListener("popstate", () => attempt(arrive()));
onFiles((dropped) => attempt(takeFiles(dropped)));
attempt(arrive());
