# Run by the guest's first process, once the kernel's modules are loaded.
[ -c /dev/tee0 ] || { echo "the kernel found no OP-TEE"; exit 1; }
chmod 666 /dev/tee0
# It can exit when a program is killed in the middle of a request, and all later ones would wait.
while :; do tee-supplicant || sleep 0.1; done &
