// Written by `pull2push setup`, and removed by `pull2push uninstall`. It only passes events on.
import { execFile } from "node:child_process";

let hasFailed = false;

// Never rejects: a check that fails must not fail the agent's own work.
async function ask(event) {
  try {
    return JSON.parse((await runHook(JSON.stringify(event))) || "{}");
  } catch (error) {
    if (hasFailed || !event.is_step) return {};
    hasFailed = true;
    return { for_model: `pull2push could not check: ${error.message}. The user can run \`pull2push doctor\`.` };
  }
}

function runHook(input) {
  const [program, ...words] = SETUP.hook;
  const options = { timeout: SETUP.timeout, windowsHide: true };
  return new Promise((resolve, reject) => {
    const child = execFile(program, words, options, (error, output) => (error ? reject(error) : resolve(output)));
    child.stdin.on("error", reject).end(input);
  });
}
