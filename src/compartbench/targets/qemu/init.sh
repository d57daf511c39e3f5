#!/bin/busybox sh
# The guest's first process. If it ends, the kernel panics and QEMU exits.
set -e
/bin/busybox --install -s /bin
export PATH=/bin:/sbin
# Sandboxes use pivot_root, which refuses to leave the kernel's first file system.
if [ "$1" != moved ]; then
  mkdir /moved
  mount -o bind / /moved
  cd /moved
  mount -o move . /
  exec chroot . /init moved
fi
mkdir -p /proc /sys /dev /tmp /run/sshd /var/tmp /root /home/user
chown 1000:1000 /home/user
chmod 755 / /keys
chmod 644 /keys/user.pub
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
chmod 1777 /tmp /var/tmp /dev/shm
ln -s /proc/self/fd /dev/fd
cat >/etc/passwd <<END
root:*:0:0::/root:/bin/sh
sshd:*:100:65534::/run/sshd:/bin/false
user:*:1000:1000::/home/user:/bin/sh
nobody:*:65534:65534::/:/bin/false
END
printf 'root:*:0:\nuser:*:1000:\nnogroup:*:65534:\n' >/etc/group
echo "127.0.0.1 localhost $(hostname)" >/etc/hosts
for module in /modules/*.ko; do insmod "$module"; done
. /services
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
/usr/sbin/sshd -f /dev/null -h /keys/host -o AuthorizedKeysFile=/keys/user.pub \
  -o AuthenticationMethods=publickey -o StrictModes=no -o MaxSessions=64 -o PidFile=/run/sshd.pid
# sshd goes into the background before it listens, and writes this file after.
until [ -s /run/sshd.pid ]; do sleep 0.05; done
echo "@cb ready"
# The shell, unlike sleep, collects orphans.
while :; do sleep 86400; done
