# Completion for tactus. Commands and options come from its own help, and names from the runtimes themselves. Names are
# users' text, so they are only ever compared and quoted, and never go through compgen or eval, which would expand them.
# shellcheck shell=bash

# Sets `plain` to a word of the command line without its quotes or backslashes.
_tactus_unquote() {
    case $1 in
    \'* | \"*) plain=${1:1} plain=${plain%"${1:0:1}"} ;;
    *)
        # shellcheck disable=SC2162 # taking the backslashes out is the purpose
        IFS= read plain <<<"$1"
        ;;
    esac
}

# Usage: _tactus_offer TYPED SUFFIX, with a name on each line of standard input.
_tactus_offer() {
    local name plain=$1 quote=${COMP_WORDS[COMP_CWORD]:0:1}
    [[ $quote == [\'\"] && $1 != "$quote"* ]] || _tactus_unquote "$1"
    while IFS= read -r name; do
        [[ $name == "$plain"* ]] || continue
        case $quote in # the shell keeps a quote that was opened, and closes it
        \') name=${name//\'/\'\\\'\'} ;;
        \") [[ $name != *[\"\\\$\`!]* ]] || continue ;;
        *) printf -v name %q "$name" ;;
        esac
        COMPREPLY+=("$name$2")
    done
}

# Those that have ended too.
_tactus_watchable() {
    local segment
    for segment in "${TACTUS_SHM_DIR:-/dev/shm}"/tactus.*.*; do
        [[ -r $segment && ${segment##*/} =~ ^tactus\.[0-9]+\.(.*) ]] && printf '%s\n' "${BASH_REMATCH[1]}"
    done
}

# Usage: _tactus_names TACTUS TYPED
_tactus_names() {
    local word given=() skips='' plain kind suffix=''
    for word in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
        [[ $skips || $word == -* ]] || given+=("$word")
        [[ $word =~ ^(--count|--from|--timeout|--names|--interface|=)$ ]] && skips=1 || skips=''
    done
    case ${COMP_WORDS[1]}:${#given[@]} in
    *:0)
        _tactus_offer "$2" '' < <("$1" list --names runtimes 2>/dev/null)
        return
        ;;
    echo:1 | put:1) kind=channels ;;
    call:1) kind=commands ;;
    get:*) kind=params ;;
    set:*) kind=params suffix='=' ;;
    *) return ;;
    esac
    _tactus_unquote "${given[0]}"
    _tactus_offer "$2" "$suffix" < <(timeout 1 "$1" list --names $kind -- "$plain" 2>/dev/null)
    [[ ! $suffix ]] || compopt -o nospace 2>/dev/null
}

_tactus() {
    local tactus=${1/#\~/$HOME} typed=$2 before=$3 words=''
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        words="$("$tactus" --help | awk '/^  / {print $1}') --help --version"
    elif [[ $typed == -* ]]; then
        words=$("$tactus" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)
    elif [[ $before =~ ^(-o|--output|--interval|--for|--count|--from|--timeout|--set|--until|--interface|=)$ || ${COMP_WORDS[COMP_CWORD]} == = ]]; then
        return 0
    elif [[ $before == --names ]]; then
        words='runtimes channels params commands'
    elif [[ ${COMP_WORDS[1]} =~ ^(top|stats|record|dump|trace)$ ]]; then
        _tactus_offer "$typed" '' < <(_tactus_watchable)
    elif [[ ${COMP_WORDS[1]} =~ ^(list|echo|put|get|set|call|fault|stop|rearm|bridge)$ ]]; then
        compopt +o default 2>/dev/null # none of their words is a file
        _tactus_names "$tactus" "$typed"
    fi
    [[ ! $words ]] || mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
    return 0
}
complete -o default -F _tactus tactus
