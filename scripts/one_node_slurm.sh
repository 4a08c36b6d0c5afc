#!/usr/bin/env bash
# A Slurm cluster of one node on loopback, for tests. It needs root, and Debian's slurm-wlm and munge.
#
#   scripts/one_node_slurm.sh start DIR && export TEST_SLURM_CONF=DIR/slurm.conf
#   scripts/one_node_slurm.sh stop DIR
set -euo pipefail
state=$(realpath -m "$2")
export SLURM_CONF="$state/slurm.conf"

if [ "$1" = stop ]; then
    [ ! -e "$SLURM_CONF" ] || scancel --me || true
    for daemon in slurmd slurmctld munged; do
        [ ! -s "$state/$daemon.pid" ] || kill "$(cat "$state/$daemon.pid")" 2>/dev/null || true
    done
    exit
fi

mkdir -p "$state/controller" "$state/node"
head -c 1024 /dev/urandom >"$state/munge.key"
chmod 600 "$state/munge.key"
munged --force --socket "$state/munge.socket" --key-file "$state/munge.key" --pid-file "$state/munged.pid" \
    --log-file "$state/munged.log" --seed-file "$state/munge.seed"

host=$(hostname -s)
read -r first second < <(python3 -c '
import socket
servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(server.getsockname()[1] for server in servers))')
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$first
SlurmdPort=$second
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
# Small, so that a test meets the cap.
MaxArraySize=3
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
NodeName=$host NodeAddr=127.0.0.1 CPUs=6 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
slurmctld
slurmd
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format %T 2>/dev/null)" != idle ] || exit 0
    sleep 0.5
done
echo "The node did not come up. See the logs in $state." >&2
exit 1
