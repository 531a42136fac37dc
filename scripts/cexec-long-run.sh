#!/usr/bin/env bash
# Runs programs from cexec.spec under gcc and clang at -O0 and -O3, and under ASan and UBSan, and
# fails unless each prints what is expected. Starting a compiler costs more than one program does,
# so a hundred are compiled as one, with a suffix on each one's names.
# Usage: cexec-long-run.sh FOLDER [SPECGEN [SEED [COUNT [SIZE]]]]
set -euo pipefail
spec=$(realpath "$(dirname "$0")/../specs/cexec.spec")
"${2:-specgen}" gen "$spec" --seed "${3:-1}" -n "${4:-10000}" --size "${5:-3000}" --jobs 1 -o "$1"
cd "$1"
programs=(*.c) failed=0
for ((first = 0; first < ${#programs[@]}; first += 100)); do
    batch=("${programs[@]:first:100}")
    # shellcheck disable=SC2016
    perl -pe '($n) = $ARGV =~ /(\d+)/; s/".*?"(*SKIP)(*FAIL)|\b([a-z]\d*|hash|mix|main)\b/$1_$n/g' "${batch[@]}" >batch.txt
    echo "int main(void) { $(printf 'main_%s(); ' "${batch[@]%.c}")}" >>batch.txt
    cat "${batch[@]/%/.expected}" >expected
    for compiler in gcc\ -O{0,3} clang\ -O{0,3} 'gcc -fsanitize=address,undefined -fno-sanitize-recover=all'; do
        if ! { $compiler -std=c17 -w -x c batch.txt -o program && ./program | cmp - expected; }; then
            echo "$compiler: wrong among the programs from ${batch[0]} on"
            failed=$((failed + 1))
        fi
    done
    echo "$((first + ${#batch[@]})) programs, $failed failures"
done
((failed == 0))
