export const Pull2push = async ({ client, directory }) => {
  const runsCommand = new RegExp(SETUP.commandTools);
  // By session: its parent, the agent that its last prompt went to, and the error that ended its turn.
  const sessions = new Map();
  const remember = (id, facts) => sessions.set(id, { ...sessions.get(id), ...facts });
  const send = (hook_event_name, id, fields) =>
    ask({ hook_event_name, session_id: id, cwd: directory, ...sessions.get(id), ...fields });

  async function endTurn(id) {
    const answer = await send("session.idle", id);
    if (answer.for_person) await client.tui.showToast({ body: { message: answer.for_person, variant: "warning" } });
    if (!answer.carry_on) return;
    const parts = [{ type: "text", text: answer.for_model }];
    const { permission_mode: agent, model } = sessions.get(id) ?? {};
    await client.session.promptAsync({ path: { id }, body: { agent, model, parts } });
  }

  return {
    async config(config) {
      const { command, args, env } = SETUP.mcp;
      config.mcp = { pull2push: { type: "local", command: [command, ...args], environment: env }, ...config.mcp };
    },
    async "chat.message"({ sessionID }, { message }) {
      remember(sessionID, { permission_mode: message.agent, model: message.model, error: undefined });
      await send("chat.message", sessionID);
    },
    async "tool.execute.before"({ tool, sessionID }, { args }) {
      if (runsCommand.test(tool)) await send("tool.execute.before", sessionID, { tool_name: tool, tool_input: args });
    },
    async "tool.execute.after"({ tool, sessionID, args }, result) {
      const call = { tool_name: tool, tool_input: args, is_step: true };
      const { for_model: text } = await send("tool.execute.after", sessionID, call);
      if (!text || !result) return;
      // The result of an MCP tool is still in that protocol's form.
      if (Array.isArray(result.content)) result.content.push({ type: "text", text });
      else result.output = `${result.output ?? ""}\n\n${text}`;
    },
    async event({ event: { type, properties } }) {
      const id = properties?.sessionID ?? properties?.info?.id;
      if (type === "session.created") remember(id, { parent_id: properties.info.parentID });
      if (type === "session.error") remember(id, { error: properties.error?.name });
      if (type === "session.deleted") sessions.delete(id);
      if (type === "session.compacted") await send(type, id);
      if (type === "session.idle") await endTurn(id).catch(() => {});
    },
  };
};
