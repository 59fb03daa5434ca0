// Takes the official MCP client through OAuth at the address given. It prints each page that its
// user would be sent to, and reads the code that they would come back with.
const assert = require('node:assert/strict');
const readline = require('node:readline');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StreamableHTTPClientTransport } = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const { UnauthorizedError, discoverAuthorizationServerMetadata } = require('@modelcontextprotocol/sdk/client/auth.js');

const [project, redirect] = process.argv.slice(2);
const kept = {};
const authProvider = {
  redirectUrl: redirect,
  clientMetadata: { client_name: 'The official client', redirect_uris: [redirect], grant_types: ['authorization_code', 'refresh_token'] },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => { kept.client = client; },
  tokens: () => kept.tokens,
  saveTokens: (tokens) => { kept.tokens = tokens; },
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => { kept.verifier = verifier; },
  invalidateCredentials: (what) => { delete kept[what]; },
  redirectToAuthorization: (page) => { kept.page = page; },
};
const newTransport = () => new StreamableHTTPClientTransport(new URL(project + '/mcp'), { authProvider });

async function main() {
  const info = { name: 'test', version: '1' };
  const turnedAway = newTransport();
  await assert.rejects(new Client(info).connect(turnedAway), UnauthorizedError);
  console.log(kept.page.href);
  const input = readline.createInterface({ input: process.stdin });
  const { value: code } = await input[Symbol.asyncIterator]().next();
  input.close();
  await turnedAway.finishAuth(code);

  const client = new Client(info);
  await client.connect(newTransport());
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((t) => t.name).sort(), ['ocx_post', 'ocx_questions', 'ocx_status', 'ocx_thread', 'ocx_ticket']);
  const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent.result;
  const { ticket } = await call('ocx_ticket', { title: 'An idea', description: 'Said aloud.' });

  // Refused an access token, the client refreshes by itself.
  const before = kept.tokens.refresh_token;
  kept.tokens.access_token += 'stale';
  assert.equal((await call('ocx_thread', { of: ticket })).posts[0].from, 'voice');
  assert.notEqual(kept.tokens.refresh_token, before);

  // Once revoked, it can only send its user to be asked again.
  const { revocation_endpoint: revoke } = await discoverAuthorizationServerMetadata(project);
  const form = new URLSearchParams({ token: kept.tokens.refresh_token, client_id: kept.client.client_id });
  assert.equal((await fetch(revoke, { method: 'POST', body: form })).status, 200);
  delete kept.page;
  await assert.rejects(call('ocx_status', {}), UnauthorizedError);
  assert.ok(kept.page);
  await client.close();
  console.log(ticket);
}

main().catch((why) => { console.error(why); process.exit(1); });
