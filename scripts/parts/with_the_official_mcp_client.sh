# The date pins what the SDK depends on. Move it with the version.
export OCX_TEST_MCP_CLIENT=$PWD/.tools/mcpclient
npm install --prefix "$OCX_TEST_MCP_CLIENT" --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error \
	--before 2026-12-31 @modelcontextprotocol/sdk@1.32.3
tagged mcpclient
