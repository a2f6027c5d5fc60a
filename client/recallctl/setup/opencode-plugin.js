// Installed by recall. `recallctl setup` updates this file unless you delete this line.
import { execFile } from "node:child_process"

const RECALL = {}

export const Recall = async ({ directory }) => {
  const [program, ...words] = RECALL.command
  const briefs = new Map() // by session; each is asked for once, so the prompt's cache holds
  const compacted = new Set()

  // A hook must never stop the session, so any failure counts as nothing to say.
  const ask = (hook_event_name, session_id, fields) =>
    new Promise((resolve) => {
      const options = { env: { ...process.env, ...RECALL.environment }, timeout: 5000 }
      const child = execFile(program, [...words, "hook", "opencode"], options, (_, output) => {
        try {
          resolve(JSON.parse(output).hookSpecificOutput.additionalContext)
        } catch {
          resolve("")
        }
      })
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name, session_id, cwd: directory, ...fields }))
    }).catch(() => "")

  return {
    config: async (config) => {
      config.mcp ??= {}
      config.mcp.recall ??= {
        type: "local",
        command: [...RECALL.command, "mcp"],
        environment: RECALL.environment,
      }
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      if (!sessionID) return
      if (!briefs.has(sessionID)) {
        const source = compacted.has(sessionID) ? "compact" : "startup"
        briefs.set(sessionID, ask("SessionStart", sessionID, { source }))
      }
      const brief = await briefs.get(sessionID)
      if (brief) system.push(brief)
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.find((part) => part.type === "text" && !part.synthetic)
      if (!RECALL.promptHook || !typed) return
      const text = await ask("UserPromptSubmit", sessionID, { prompt: typed.text })
      const { id, messageID } = typed
      if (text) parts.push({ id: `${id}r`, sessionID, messageID, type: "text", text, synthetic: true })
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash" || !result.metadata?.exit) return
      const failure = { error: result.output, tool_input: args }
      const cure = await ask("PostToolUseFailure", sessionID, failure)
      if (cure) result.output += `\n\n${cure}`
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      await ask("PreCompact", sessionID)
    },
    event: async ({ event }) => {
      if (event.type !== "session.compacted") return
      compacted.add(event.properties.sessionID)
      briefs.delete(event.properties.sessionID)
    },
  }
}
