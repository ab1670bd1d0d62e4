// Tells git delta what Pi's agents are about to do, and gives Pi a tool that starts one of them.
// Where git-delta-team is not installed, every call goes through.

import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

type Answer = { context?: string; deny?: string; goOn?: string };
type Fields = Record<string, unknown>;
type RunOptions = { cwd: string; timeout?: number; signal?: AbortSignal };

const AGENT_FLAG = "delta-agent";
const SPAWN_TOOL = "delta_agent";

function run(program: string, words: string[], input: string, options: RunOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, words, { ...options, maxBuffer: Infinity }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr.trim() || error.message)) : resolve(stdout),
    );
    // A program that ends without reading its input is reported above.
    child.stdin?.on("error", () => {}).end(input);
  });
}

async function ask(cwd: string, event: string, fields: Fields): Promise<Answer> {
  const payload = JSON.stringify({ delta_host: "pi", hook_event_name: event, cwd, ...fields });
  try {
    return JSON.parse(await run("git", ["delta-team", "hook", "host"], payload, { cwd, timeout: 60_000 }));
  } catch {
    return {};
  }
}

/** Runs this same Pi, which is either a script or a compiled program. */
function runPi(words: string[], prompt: string, options: RunOptions): Promise<string> {
  const script = process.argv[1] ?? "";
  const isScript = existsSync(script) && !/\$bunfs|~BUN/.test(script);
  return run(process.execPath, [...(isScript ? [script] : []), "--print", ...words], prompt, options);
}

function instructions(agent: string): string {
  const definition = readFileSync(new URL(`../agents/${agent}.md`, import.meta.url), "utf8");
  return definition.replace(/^---.*?\n---\s*/s, "");
}

export default function gitDelta(pi: ExtensionAPI): void {
  pi.registerFlag(AGENT_FLAG, { type: "string", description: "The git delta agent that this session is" });

  function caller(ctx: ExtensionContext): Fields {
    const agent = pi.getFlag(AGENT_FLAG);
    return agent ? { agent_id: ctx.sessionManager.getSessionId(), agent_type: agent, model: ctx.model?.id } : {};
  }

  async function remind(_event: unknown, ctx: ExtensionContext): Promise<void> {
    const { context } = await ask(ctx.cwd, "SessionStart", caller(ctx));
    if (context) pi.sendMessage({ customType: "git-delta", content: context, display: false });
  }
  pi.on("session_start", remind);
  pi.on("session_compact", remind);

  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    const { deny } = await ask(ctx.cwd, "PreToolUse", { ...caller(ctx), tool_name: toolName, tool_input: input });
    return deny ? { block: true, reason: deny } : undefined;
  });

  pi.registerTool({
    name: SPAWN_TOOL,
    label: "git delta agent",
    description: "Start a fresh sub-agent with the arguments that git delta has printed, and wait for its answer.",
    parameters: Type.Object({
      agent: Type.String({ pattern: "^delta-[a-z]+$" }),
      prompt: Type.String(),
      model: Type.Optional(Type.String()),
    }),
    async execute(_callId, { agent, prompt, model }, signal, _onUpdate, ctx) {
      const session = randomUUID();
      const chosen = model ?? (ctx.model && `${ctx.model.provider}/${ctx.model.id}`);
      // A child gets no trust and no tool that its supervisor lacks.
      const words = [
        ...["--session-id", session, `--${AGENT_FLAG}`, agent, "--append-system-prompt", instructions(agent)],
        ...["--tools", pi.getActiveTools().filter((tool) => tool !== SPAWN_TOOL).join(",")],
        ...(ctx.isProjectTrusted() ? ["--approve"] : []),
        ...(chosen ? ["--model", chosen] : []),
      ];

      async function turn(task: string, isSecond: boolean): Promise<string> {
        const said = (await runPi(words, task, { cwd: ctx.cwd, signal })).trimEnd();
        const stop = { agent_id: session, agent_type: agent, last_assistant_message: said, stop_hook_active: isSecond };
        const { goOn } = await ask(ctx.cwd, "SubagentStop", stop);
        return goOn ? turn(goOn, true) : said;
      }
      return { content: [{ type: "text", text: await turn(prompt, false) }], details: { session } };
    },
  });
}
