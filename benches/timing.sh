# shellcheck shell=bash disable=SC2034
# What the benchmarks of the command share. Their arguments are a build, and an earlier one.
new=$(realpath "$1") old=$(realpath "$2") root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work" || exit
TIMEFORMAT='%U %S'

# The CPU seconds of a command, whose output goes to the file `out`.
seconds() { { time "$@" >out 2>/dev/null || true; } 2>&1 | awk '{ print $1 + $2 }'; }
calculate() { awk "BEGIN { print $1 }"; }
bytes() { wc -c <out; }

# rate UNIT COMMAND...: units for each second after the first input, from a run of at least 0.3 s more.
rate() {
    local unit=$1 count=2 spent=0 first
    shift
    first=$(seconds "$@" --seed 1 --jobs 1)
    until [ "$(calculate "($spent > 0.3 + $first)")" = 1 ]; do
        count=$((count * 4))
        spent=$(calculate "$(seconds "$@" --seed 1 --jobs 1 -n "$count") - $first")
    done
    calculate "$($unit) * (1 - 1 / $count) / $spent"
}

# Sorts rows by their fourth column, and adds its median.
median() { sort -gk4 | awk '{ print; all[NR] = $4 } END { print "median", (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'; }
