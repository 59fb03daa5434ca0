# Nothing is installed on this machine: each test unpacks into a folder of its own.
scripts/need man:man-db zsh fish systemd-analyze:systemd gcc make
[ -e /usr/share/bash-completion/bash_completion ] || scripts/need /usr/share/bash-completion/bash_completion:bash-completion
scripts/dist
export OCX_TEST_DIST=$PWD/dist
tagged packages
