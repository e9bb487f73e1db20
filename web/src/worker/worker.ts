// The worker's entry. Its first message is the compiled engine, and the others are requests.
import { Failure, type Reply, type Request, type Requests } from "../protocol";
import { start } from "./engine";
import { createSession } from "./session";

let session: Promise<Requests>;

function reply(message: Reply): void {
  postMessage(message);
}

async function serve(method: keyof Requests, parameters: unknown[]): Promise<void> {
  try {
    const requests = await session;
    reply({ result: (requests[method] as (...all: unknown[]) => unknown)(...parameters) });
  } catch (error) {
    reply(error instanceof Failure ? { failure: error.diagnostic } : { crash: String(error) });
  }
}

onmessage = ({ data }: MessageEvent<Request>) => {
  if ("module" in data) session = start(data.module, (progress) => reply({ progress })).then(createSession);
  else void serve(data.method, data.parameters);
};
