# Runs in the initrd, under BusyBox. It makes the guest's root in memory, and starts its init there.
set -e
mkdir /new
mount -t tmpfs -o mode=755 root /new
cd /new
mkdir -p data dev etc/pam.d etc/systemd/system home/user proc root run share sys tmp usr var/lib var/log var/tmp
chmod 1777 tmp var/tmp
chown 1000:1000 home/user
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$folder"; done
ln -s ../run var/run
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 usr usr
mount -t devtmpfs dev dev
mount -t proc proc proc
mount -t sysfs sys sys
cp -a /share/. share
chown -hR 0:0 share
mv share/alternatives etc/
mount -t tmpfs -o mode=755 bin usr/local/bin
mv share/ocx usr/local/bin/
cp /bin/busybox usr/local/bin/
if [ -e dev/vda ]; then mount -t ext4 dev/vda data; fi
ip link set lo up
hostname guest

cat >etc/passwd <<END
root:x:0:0::/root:/bin/sh
messagebus:x:100:100::/nonexistent:/usr/sbin/nologin
user:x:1000:1000::/home/user:/bin/sh
nobody:x:65534:65534::/nonexistent:/usr/sbin/nologin
END
printf '%s\n' root:x:0: messagebus:x:100: user:x:1000: nogroup:x:65534: >etc/group
echo '127.0.0.1 localhost guest' >etc/hosts
echo guest >etc/hostname
echo 0123456789abcdef0123456789abcdef >etc/machine-id
ln -s ../usr/lib/os-release etc/os-release

# The second serial port carries the script's output, apart from the kernel's. Closing it waits until all is sent.
cat >share/main.sh <<'END'
export PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root
cd
exec 3>/dev/ttyS1
stty raw -echo 115200 <&3
mkfifo /run/output
cat /run/output >&3 &
exec >/run/output 2>&1 3>&-
bash -eu -o pipefail /share/script.sh </dev/null
echo "The guest's script exited with $?"
exec sleep infinity
END

if [ ! -e share/systemd ]; then
	mount -t cgroup2 cgroup sys/fs/cgroup
	mkdir dev/pts dev/shm
	mount -t devpts -o ptmxmode=666 pts dev/pts
	mount -t tmpfs shm dev/shm
	ln -s /proc/self/fd dev/fd
	ln -s fd/0 dev/stdin
	ln -s fd/1 dev/stdout
	ln -s fd/2 dev/stderr
	# The shell stays as pid 1, to reap orphans.
	exec switch_root /new /bin/bash -c 'bash /share/main.sh & wait'
fi

# Enough of PAM for a user's own systemd.
printf '%s\n' 'auth required pam_permit.so' 'account required pam_permit.so' 'session optional pam_systemd.so' |
	tee etc/pam.d/other >etc/pam.d/systemd-user
cat >etc/systemd/system/script.service <<END
[Unit]
Wants=dbus.socket
After=basic.target
[Service]
ExecStart=/bin/bash /share/main.sh
END
# An emulated processor is slow, and these have nothing to do here.
for unit in ldconfig.service systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket systemd-udev-trigger.service \
	systemd-hwdb-update.service systemd-journal-catalog-update.service systemd-firstboot.service systemd-sysusers.service \
	systemd-modules-load.service systemd-binfmt.service modprobe@.service getty.target; do
	ln -s /dev/null "etc/systemd/system/$unit"
done
exec switch_root /new /usr/lib/systemd/systemd --unit=script.service
