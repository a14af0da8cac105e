#!/usr/bin/env bash
# Makes a man page from each --help. Usage: man.sh TACTUS DIRECTORY
set -euo pipefail
tactus=$1
mkdir -p "$2"
cd "$2"
version=$("$tactus" --version)

# Usage: page NAME SUMMARY SEE_ALSO [COMMAND]
page() {
    help2man --no-info --version-string="${version#* }" --source="$version" --help-option="${4:-} --help" \
        --include=<(printf '[NAME]\n%s \\- %s\n[SEE ALSO]\n%s, and the manual in share/doc/tactus.\n' "$1" "$2" "$3") \
        "$tactus" | gzip -9n >"$1.1.gz"
}

others=()
while read -r command summary; do
    page "tactus-$command" "$summary" "tactus(1)" "$command"
    others+=("tactus-$command(1)")
done < <("$tactus" --help | grep '^  ')
page tactus "check, run and watch real-time control loops" "$(printf '%s, ' "${others[@]}" | sed 's/, $//')"
