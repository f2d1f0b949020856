// Makes one call with the MCP SDK's client, and prints its result. Arguments: the client's settings, and the call.
import assert from "node:assert";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [settings, call] = process.argv.slice(2).map((argument) => JSON.parse(argument));
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport(Object.values(settings.mcpServers)[0]));

// The list is asked for after the call, and must not have to wait for it.
const result = client.callTool(call);
const { tools } = await client.listTools();
assert(tools.some((tool) => tool.name === call.name));
console.log(JSON.stringify(await result));
await client.close();
