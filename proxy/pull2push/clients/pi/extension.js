export default function (pi) {
  const runsCommand = new RegExp(SETUP.commandTools);
  const send = (event, context, fields) =>
    ask({ hook_event_name: event.type, session_id: context.sessionManager.getSessionId(), cwd: context.cwd, ...fields });
  const call = (event) => ({ tool_name: event.toolName, tool_input: event.input, parent_call: event.parentToolCallId });

  // Older versions have no MCP.
  pi.registerMcpServer?.("pull2push", { ...SETUP.mcp, exposure: "direct" });
  for (const name of ["session_start", "session_compact", "before_agent_start"]) {
    pi.on(name, async (event, context) => void (await send(event, context, { source: event.reason })));
  }
  pi.on("tool_call", async (event, context) => {
    if (runsCommand.test(event.toolName)) await send(event, context, call(event));
  });
  pi.on("tool_result", async (event, context) => {
    const { for_model: text } = await send(event, context, { ...call(event), is_step: true });
    if (text) return { content: [...event.content, { type: "text", text }], structuredContent: event.structuredContent };
  });
  pi.on("agent_before_settle", async (event, context) => {
    const answer = await send(event, context, { outcome: event.outcome });
    if (answer.for_person) context.ui.notify(answer.for_person, "warning");
    if (!answer.carry_on) return;
    const entry = { type: "custom_message", customType: "pull2push", content: answer.for_model, display: true };
    return { entries: [...event.entries, entry], continue: true };
  });
}
