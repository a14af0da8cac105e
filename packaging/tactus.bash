# Completion for tactus. Commands and options come from its own help, and runtimes from the shared memory.
# shellcheck shell=bash

_tactus() {
    local tactus=${1/#\~/$HOME} typed=$2 before=$3 words='' segment
    if ((COMP_CWORD == 1)); then
        words="$("$tactus" --help | awk '/^  / {print $1}') --help --version"
    elif [[ $typed == -* ]]; then
        words=$("$tactus" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)
    elif [[ ${COMP_WORDS[1]} =~ ^(top|stats|record|trace)$ && ! $before =~ ^(-o|--output|--interval|--for)$ ]]; then
        COMPREPLY=()
        for segment in "${TACTUS_SHM_DIR:-/dev/shm}"/tactus.*.*; do
            [[ -r $segment && ${segment##*/} =~ ^tactus\.[0-9]+\.("$typed".*) ]] &&
                COMPREPLY+=("$(printf %q "${BASH_REMATCH[1]}")")
        done
        return 0
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _tactus tactus
