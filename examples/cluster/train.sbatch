#!/usr/bin/env bash
# One run on one node. Submit the same command again, and it continues where it stopped.
#
#     export RADONC_CACHE_DIR=$SCRATCH/radonc
#     radonc prepare --config examples/cluster/4x80gb.yaml      # on a node with the network
#     sbatch examples/cluster/train.sbatch examples/cluster/4x80gb.yaml $SCRATCH/runs/first
#
#SBATCH --job-name=radonc
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=256G
#SBATCH --time=24:00:00
#SBATCH --requeue
# Ten minutes before the limit, radonc alone is told to stop, so that it can end its step and save.
#SBATCH --signal=B:TERM@600
set -euo pipefail

config=${1:?Give a config file, then a run folder.}
out=${2:?Give a run folder after the config file.}
export HF_HUB_OFFLINE=1
# Weights on their way to the engine go by the node's own disk.
sync="backend.sync_dir=${TMPDIR:-/tmp}"

if [[ -e $out/config.yaml ]]; then
    exec radonc resume "$out" "$sync"
fi
exec radonc run --config "$config" --out "$out" "$sync"
