# Installing Slurm must start none of its services: the tests run daemons of their own.
PATH=$PATH:/usr/sbin:/sbin
if ! type slurmctld slurmd munged >/dev/null 2>&1 && { /usr/sbin/policy-rc.d munge start 2>/dev/null; [ $? != 101 ]; }; then
	echo "Installing Slurm here would start its services. Mask munge, slurmctld and slurmd, and install those packages yourself." >&2
	exit 1
fi
scripts/need slurmctld slurmd sbatch:slurm-client munged:munge ip:iproute2 unshare:util-linux
tagged slurm -parallel 2
