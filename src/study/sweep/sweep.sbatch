#!/bin/bash
#SBATCH --job-name=astable
#SBATCH --array=0-~LAST~
#SBATCH --cpus-per-task=~CPUS~
#SBATCH --output=~LOGS~slurm-%A_%a.out
# Add what your cluster asks for here, such as --time, --mem, --account or --partition. It holds for the merge too.
#
#   sbatch sweep.sbatch              runs every shard, and then the merge
#   sbatch --array=2 sweep.sbatch    goes on with one shard where it stopped, and merges again
#   bash sweep.sbatch [FLAGS]        submits both from here, for clusters whose nodes may not submit jobs
set -euo pipefail
folder=~FOLDER~
astable=(~PROGRAM~)
# That of the plan. Slurm's own count of the tasks changes when some are submitted again.
shards=~SHARDS~

# After any ending, so that the merge can name the shards that are missing.
submit_merge() {
    sbatch "${@:2}" --dependency="afterany:$1" --array=0 --job-name=astable-merge "$folder/sweep.sbatch" merge
}

if [ -z "${SLURM_ARRAY_TASK_ID:-}" ]; then
    array=$(sbatch --parsable "$@" "$folder/sweep.sbatch" shard)
    echo "Submitted batch job ${array%%;*}"
    submit_merge "${array%%;*}" "$@"
    exit
fi

if [ $# = 0 ] && [ "$SLURM_ARRAY_TASK_ID" = "$SLURM_ARRAY_TASK_MIN" ]; then
    submit_merge "$SLURM_ARRAY_JOB_ID" --partition="$SLURM_JOB_PARTITION" ${SLURM_JOB_ACCOUNT:+--account="$SLURM_JOB_ACCOUNT"} ||
        echo "The merge was not submitted. When all shards are done: sbatch --array=0 sweep.sbatch merge" >&2
fi

cd "$folder"
# A shard that is older than the model is of another sweep.
is_done() {
    [ -e "shard-$1.h5" ] && ! [ sweep.ron -nt "shard-$1.h5" ]
}

if [ "${1:-}" = merge ]; then
    found=()
    for ((shard = 0; shard < shards; shard++)); do
        if is_done $shard; then found+=("shard-$shard.h5"); fi
    done
    exec "${astable[@]}" merge "${found[@]:?all $shards shards are missing; their logs say why}" -o ~RESULT~~COMPRESS~
elif ! is_done "$SLURM_ARRAY_TASK_ID"; then
    shard=$SLURM_ARRAY_TASK_ID
    exec "${astable[@]}" sweep sweep.ron --shard "$shard/$shards" --resume -o "shard-$shard.h5"~COMPRESS~
fi
