// Tells git delta what OpenCode's agents are about to do, and adds its MCP server.
// Where git-delta-team is not installed, every call goes through.

import { execFile } from "node:child_process";
import type { Hooks, PluginInput } from "@opencode-ai/plugin";

type Answer = { context?: string; deny?: string; goOn?: string };
type Fields = Record<string, unknown>;
type Speaker = { agent: string; model: { providerID: string; modelID: string } };

function run(input: string, cwd: string): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile("git", ["delta-team", "hook", "host"], { cwd, timeout: 60_000 }, (error, stdout) =>
      error ? reject(error) : resolve(stdout),
    );
    // A program that ends without reading its input is reported above.
    child.stdin?.on("error", () => {}).end(input);
  });
}

export async function GitDelta({ client, directory }: PluginInput): Promise<Hooks> {
  // A tool's event has only a session's id, so the rest is kept from that session's messages.
  const children = new Map<string, Speaker>();
  const reminders = new Map<string, Promise<Answer>>();

  async function ask(event: string, session: string, fields: Fields = {}): Promise<Answer> {
    const child = children.get(session);
    const caller = child && { agent_id: session, agent_type: child.agent, model: child.model.modelID };
    const payload = { delta_host: "opencode", hook_event_name: event, cwd: directory, ...caller, ...fields };
    try {
      return JSON.parse(await run(JSON.stringify(payload), directory));
    } catch {
      return {};
    }
  }

  /** Returns the child's last answer, if it was sent back to work. */
  async function stop(id: string, said: string, isSecond: boolean): Promise<string | undefined> {
    const { goOn } = await ask("SubagentStop", id, { last_assistant_message: said, stop_hook_active: isSecond });
    if (!goOn) return undefined;
    const body = { ...children.get(id), parts: [{ type: "text" as const, text: goOn }] };
    const { data } = await client.session.prompt({ path: { id }, body });
    const answer = (data?.parts ?? []).map((part) => (part.type === "text" ? part.text : "")).join("");
    await stop(id, answer, true);
    return answer;
  }

  return {
    // OpenCode rewrites its own config files, so the server is not put in one.
    async config(config) {
      config.mcp = { delta: { type: "local", command: ["git-delta-team", "mcp"] }, ...config.mcp };
    },

    async "chat.message"({ sessionID }, { message: { agent, model } }) {
      const { data } = await client.session.get({ path: { id: sessionID } });
      if (data?.parentID) children.set(sessionID, { agent, model });
    },

    async event({ event }) {
      if (event.type === "session.compacted") reminders.delete(event.properties.sessionID);
    },

    // It is asked for once, because a system prompt that changes cannot be cached.
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID) return;
      const reminder = reminders.get(sessionID) ?? ask("SessionStart", sessionID);
      reminders.set(sessionID, reminder);
      const { context } = await reminder;
      if (context) system.push(`When this session began, or was last compacted:\n${context}`);
    },

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      const { deny } = await ask("PreToolUse", sessionID, { tool_name: tool, tool_input: args });
      if (deny) throw new Error(deny);
    },

    async "tool.execute.after"({ tool }, result) {
      const id: string | undefined = tool === "task" ? result?.metadata?.sessionId : undefined;
      const said = id && /<task_result>\n(.*)\n<\/task_result>/s.exec(result.output)?.[1];
      if (id === undefined || said === undefined) return;
      const later = await stop(id, said, false);
      if (later !== undefined) result.output += `\n\nAsked for its report, it then said:\n${later}`;
    },
  };
}
