OCX_TEST_AGENTS=$(scripts/install-agents)
export OCX_TEST_AGENTS
tagged agents -parallel 2
