# Starts a real one-node Slurm on loopback, for tests/targets/test_slurm.py. Source it as root;
# `stop_slurm` ends it. The tests use no cluster but the one that this variable names.
slurm=$(mktemp -d /tmp/slurm-XXXXXX)
export COMPARTBENCH_TEST_SLURM_CONF="$slurm/slurm.conf"
chmod 755 "$slurm"
mkdir "$slurm/state" "$slurm/spool"
(umask 077 && head -c 1024 /dev/urandom >"$slurm/munge.key")
cat >"$COMPARTBENCH_TEST_SLURM_CONF" <<END
ClusterName=compartbench
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$slurm/munge.socket
StateSaveLocation=$slurm/state
SlurmdSpoolDir=$slurm/spool
SlurmctldPidFile=$slurm/slurmctld.pid
SlurmdPidFile=$slurm/slurmd.pid
SlurmctldLogFile=$slurm/slurmctld.log
SlurmdLogFile=$slurm/slurmd.log
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=$(nproc)
PartitionName=bench Nodes=node1 Default=YES MaxTime=30
END
munged --force --key-file="$slurm/munge.key" --socket="$slurm/munge.socket" \
  --pid-file="$slurm/munged.pid" --log-file="$slurm/munged.log" --seed-file="$slurm/munged.seed"
slurmctld -f "$COMPARTBENCH_TEST_SLURM_CONF"
slurmd -f "$COMPARTBENCH_TEST_SLURM_CONF" -N node1

stop_slurm() {
  local daemons
  daemons=$(cat "$slurm"/*.pid)
  kill $daemons || true
  # They write their state as they end.
  for daemon in $daemons; do timeout 10 tail -s 0.1 --pid="$daemon" -f /dev/null || true; done
  rm -rf "$slurm"
}
