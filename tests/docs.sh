#!/usr/bin/env bash
# Compiles or checks every snippet and link in the docs. Usage: docs.sh BUILD_DIR, from the source tree.
source tests/scratch.sh
tactus=$1/bin/tactus

# Each fenced block becomes a file, named for its page, line and language. The tutorial has a test of its own.
awk -v to="$scratch" '
    FILENAME ~ /tutorial/ { nextfile }
    /^ *```/ && file { close(file); file = ""; next }
    /^ *```/ { page = FILENAME; gsub(/.*\/|\.md/, "", page); sub(/ *```/, ""); file = to "/" page "-" FNR "." $0; next }
    file { print > file }' README.md docs/*.md

# The first table of the page on types gives the header that snippets use.
"$tactus" header "$(grep -l '^name: walker' "$scratch"/types-*.yaml)" -o "$scratch/walker.h"

# The first table of the page on variants is the one that the others extend.
cp "$(grep -l '^name: walker' "$scratch"/variants-*.yaml)" "$scratch/walker.yaml"

# GCC takes functions within functions, so a snippet's statements and definitions can share one.
check_c() {
    grep -q '^int main' "$1" && { diff "$1" examples/first_loop.c; return; }
    { echo 'void snippet(void) {'; sed -E '/^static [^(]*\([^)]*\);/s/^static/extern/; s/^static //' "$1"; echo '}'; } |
        gcc -Iinclude -D_GNU_SOURCE -include tests/docs/robot.h -include "$scratch/walker.h" -Wall -Wno-unused -Werror -fsyntax-only -x c -
}

# C++ is slow to compile, so all of it goes into one file. A snippet is definitions, or else a function's statements.
check_cpp() {
    grep -q '^int main' "$1" && { diff "$1" examples/cpp/first_loop.cpp; return; }
    local name=${1##*/} opening closing
    grep -qE '^(class|tct_status) ' "$1" || opening="void ${name//[-.]/_}() {" closing='}'
    printf '%s\n#line 1 "%s"\n%s\n%s\n' "${opening:-}" "$name" "$(<"$1")" "${closing:-}" >>"$scratch/snippets"
}

# A snippet may be a whole table, some of its sections, or a list of cycles.
check_yaml() {
    { grep -q '^tactus:' "$1" || echo 'tactus: 1'; ! grep -q '^- ' "$1" || echo 'cycles:'; cat "$1"; } >"$scratch/table"
    "$tactus" check "$scratch/table" >/dev/null
}

check_sh() {
    local words word
    bash -n "$1" || return
    while read -ra words; do
        [[ ${words[0]} == ./dev ]] && { ./dev help | grep -q "^  ${words[1]} " || return; }
        [[ ${words[0]} == tactus ]] || continue
        "$tactus" "${words[1]}" --help >"$scratch/help" || return
        for word in "${words[@]}"; do
            [[ $word != -* ]] || grep -qw -- "$word" "$scratch/help" || return
        done
    done < <(sed 's/#.*//; /^ *$/d' "$1")
}

# The Python tests run the first of them.
check_python() {
    /usr/bin/python3 -c 'import ast, sys; ast.parse(sys.stdin.read())' <"$1"
}

keys_of() {
    grep -oP '"\K[a-z_0-9]+(?=":)' | grep -v '^[0-9]*$' | sort -u
}

# The report: it has the fields that a real one has.
check_json() {
    "$tactus" run tests/tables/everything.yaml --sim --for 10ms --json --inject servo.control:compute=1ms@1 | keys_of >"$scratch/real"
    diff <({ keys_of <"$1"; } | grep -v '^code$') "$scratch/real"
}

# Its lines are among those of the project that the install test builds.
check_cmake() {
    ! sed -E 's/ (GIT_REPOSITORY|PRIVATE) .*//; s/\(controller/(/' "$1" | grep -v '^ *\(#\|$\)' | while read -r line; do
        sed 's/(controller/(/' tests/consumer/CMakeLists.txt | grep -F "$line" >/dev/null || echo "$line"
    done | grep .
}

mapfile -t snippets < <(printf '%s\n' "$scratch"/*-[0-9]*.* | sort -V) # in each page's order
for snippet in "${snippets[@]}"; do
    [[ $snippet == *.text ]] || "check_${snippet##*.}" "$snippet" || fail "the snippet at ${snippet##*/} is wrong"
done
g++ -std=c++17 -Iinclude -include tests/docs/robot.hpp -include "$scratch/walker.h" -Wall -Wextra -Wconversion -Wno-unused -Werror \
    -fsyntax-only -x c++ "$scratch/snippets" || fail "a C++ snippet is wrong"

for page in README.md docs/*.md; do
    while IFS='#' read -r file anchor; do
        target=$(dirname "$page")/${file:-$(basename "$page")}
        [[ -e $target ]] || fail "$page links to $target, which is not there"
        [[ ! $anchor ]] || grep -qx -- "$anchor" <(sed -nE "s/^#+ //; T; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p" "$target") ||
            fail "$page links to $target#$anchor, which is not there"
    done < <(sed -E '/^ *`{3}/,//d' "$page" | grep -oP '\]\(\K(?!https:)[^)]+' || true)
done

while read -r name; do
    grep -rqw "$name" include || fail "the docs name $name, which no header has"
done < <(grep -ohP '\b(tct|TCT)_\w*[A-Za-z0-9]\b' README.md docs/*.md | sort -u)
while read -r key; do
    grep -qF "\`$key\`" docs/table.md || grep -qE "[{ ]$key: " docs/table.md || fail "docs/table.md lacks the key $key"
done < <(grep -rohP '^    \{"\K\w+(?=", (KEY_|\.type))' --exclude-dir=types executor data gpu cycle runtime)

/usr/bin/python3 tests/docs/check_schema.py "$1/table.schema.json"
