scripts/need /usr/sbin/nginx:nginx caddy systemd-analyze:systemd
tagged proxy
