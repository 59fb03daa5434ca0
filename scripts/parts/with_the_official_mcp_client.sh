export OCX_TEST_MCP_CLIENT=$PWD/.tools/mcpclient
npm install --prefix "$OCX_TEST_MCP_CLIENT" --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error \
	@modelcontextprotocol/sdk@1.32.3
tagged mcpclient
