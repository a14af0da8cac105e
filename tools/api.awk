# Makes the API reference, in Markdown, from the public headers. A comment at the margin is prose, and the rest is code.

BEGIN { print "# API reference\n\nGenerated from the headers. `<tactus/tactus.h>` includes them all." }
FNR == 1 { flush(); name = FILENAME; sub(/.*\//, "", name); print "\n## `<tactus/" name ">`" }

/^\/\*/ { flush(); in_comment = 1 }
in_comment {
    line = $0
    in_comment = !sub(/ *\*\/$/, "", line)
    sub(/^(\/\*| \*) ?/, "", line)
    if (line ~ /^  /)
        line = "  " line
    prose = prose line "\n"
    next
}

/^#(include|ifndef|ifdef|else|endif|undef|define TACTUS_|define TCT_(API|BEGIN_DECLS|END_DECLS))|^TCT_(BEGIN|END)_DECLS/ { next }
/^$/ && depth == 0 { flush(); next }
{ code = code $0 "\n"; depth += gsub(/[{]/, "{") - gsub(/[}]/, "}") }
END { flush() }

function flush() {
    if (sub(/^TCT_API /, "", code) && match(code, /tct_[a-z_]+\(/)) {
        printf "\n### `%s`\n", substr(code, RSTART, RLENGTH - 1)
        gsub(/\n        /, "\n", code)
        sub(/(rt-safe|rt-wake|blocking)\n$/, "**Context:** &", prose)
    }
    if (prose != "")
        printf "\n%s", prose
    if (code != "")
        printf "\n```c\n%s```\n", code
    prose = code = ""
}
