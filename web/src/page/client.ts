// The page's side of the worker. Interrupting the engine would take shared memory, and so headers from the host.
// Instead Stop ends the worker, and the next request starts another from the module that is already compiled.
import { Failure, type Progress, type Reply, type Request, type Requests } from "../protocol";

export class Stopped extends Error {}

interface Listeners {
  busy(isBusy: boolean): void;
  progress(progress: Progress): void;
  /** The worker has ended by itself, and its database is gone. */
  crashed(failure: Failure): void;
}

async function compileEngine(): Promise<WebAssembly.Module> {
  // Streaming would need the host to know the file's media type.
  const response = await fetch("engine.wasm");
  if (!response.ok) throw new Error(`engine.wasm: HTTP status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

export class Client {
  private readonly module = compileEngine();
  private worker?: Promise<Worker>;
  private waiting: { resolve(result: never): void; reject(error: Error): void }[] = [];

  constructor(private readonly listeners: Listeners) {}

  get isBusy(): boolean {
    return this.waiting.length > 0;
  }

  /** Rejects with a Failure, or with Stopped. */
  request<Method extends keyof Requests>(
    method: Method,
    ...parameters: Parameters<Requests[Method]>
  ): Promise<ReturnType<Requests[Method]>> {
    this.worker ??= this.start();
    this.worker.then(
      (worker) => worker.postMessage({ method, parameters } satisfies Request),
      (error: unknown) => this.crash(String(error)),
    );
    this.listeners.busy(true);
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  /** Abandons the requests that are under way, and the database. */
  stop(): void {
    this.worker?.then(
      (worker) => worker.terminate(),
      () => undefined,
    );
    this.worker = undefined;
    for (const request of this.waiting.splice(0)) request.reject(new Stopped());
    this.listeners.busy(false);
  }

  private start(): Promise<Worker> {
    const started = this.module.then((module) => {
      const worker = new Worker("worker.js");
      worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if (this.worker === started) this.receive(data);
      };
      worker.onerror = (event) => {
        if (this.worker === started) this.crash(event.message || "worker.js did not load");
      };
      worker.postMessage({ module } satisfies Request);
      return worker;
    });
    return started;
  }

  private receive(reply: Reply): void {
    if ("progress" in reply) this.listeners.progress(reply.progress);
    else if ("crash" in reply) this.crash(reply.crash);
    else {
      const request = this.waiting.shift();
      if ("failure" in reply) request?.reject(new Failure(reply.failure));
      else request?.resolve(reply.result as never);
      this.listeners.busy(this.isBusy);
    }
  }

  private crash(reason: string): void {
    this.stop();
    this.listeners.crashed(new Failure({ message: `the engine could not go on: ${reason}` }));
  }
}
