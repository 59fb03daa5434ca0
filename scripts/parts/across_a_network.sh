# Each test makes its own namespaces, with the server in one and a node in the other.
scripts/need ip:iproute2 faketime
if [ "$(id -u)" = 0 ]; then
	tagged netns
else
	tagged netns -exec "sudo env PATH=$PATH OCX_TEST_BINARY=$OCX_TEST_BINARY"
fi
