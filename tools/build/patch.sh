#!/usr/bin/env bash
# patch.sh FILE EXPRESSION...: prints the file with each sed expression applied. An expression that changes nothing is an
# error, so that a new version of the tool that wrote the file cannot undo a patch unnoticed.
set -euo pipefail

file=$1
shift
text=$(cat "$file")
for expression in "$@"; do
  patched=$(sed -E "$expression" <<<"$text")
  [[ $patched != "$text" ]] || { echo "patch: '$expression' finds nothing in $file" >&2 && exit 1; }
  text=$patched
done
printf '%s\n' "$text"
