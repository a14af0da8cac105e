/* The page's style sheet. */
#include "page/style.h"

/* A line's colour. Pointing at its name in the legend fades the others. */
#define LINE(number, colour) \
    ".c" #number "{color:" colour "}figure:has(.line.c" #number ":hover) .trace:not(.c" #number "){opacity:.12}\n"

// clang-format off
const char page_style[] =
    "<style>\n"
    "body{font:15px/1.4 system-ui,sans-serif;color:#1c2430;background:#fff;max-width:980px;margin:2em auto;"
    "padding:0 1em;overflow-wrap:break-word}\n"
    "h2{margin:1.6em 0 .4em;border-bottom:1px solid #d5dae1}h3{margin:1.4em 0 .3em}\n"
    "pre{font:inherit;white-space:pre-wrap;margin:.4em 0}.key,.note{color:#59636f;font-size:13px}\n"
    "table{border-collapse:collapse;margin:.7em 0;font-variant-numeric:tabular-nums;display:block;overflow-x:auto}\n"
    "td{padding:.15em .7em;text-align:right;vertical-align:top}td:first-child,.prose td,.bars td{text-align:left}\n"
    "td:first-child{padding-left:0;white-space:nowrap}.prose td{overflow-wrap:break-word;max-width:30em}\n"
    "table:not(.bars) tr:first-child{font-weight:600;border-bottom:1px solid #d5dae1}\n"
    "svg{max-width:100%;height:auto;vertical-align:middle}rect,text{fill:currentColor}text{font-size:11px}\n"
    ".title{font-size:13px;font-weight:600}.middle{text-anchor:middle}.end{text-anchor:end}\n"
    ".grid{stroke:#e6e9ee}.axis{stroke:#98a1ad}.limit{stroke:#c62828;stroke-width:2}.alarm{color:#c62828}\n"
    ".first,.p50,.compute{color:#1f6fb5}.second,.preempted{color:#d9800b}rect.first,rect.second{opacity:.75}\n"
    ".p99{color:#79aede}.max{color:#d3e3f3}.third,.late_wake{color:#7d55b8}.blocked{color:#238b6b}\n"
    ".page_fault{color:#c2478a}.unknown{color:#98a1ad}.stop{color:#1c2430}.detached{color:#8a6d3b}\n"

    /* The timeline and its plots. Its lanes and labels stay in sight while the plots scroll under them. */
    ".frame{position:relative;z-index:0;margin:.6em 24px 0 68px}\n"
    ".strip{display:block;width:100%;overflow:visible}.strip svg{overflow:visible;height:100%}\n"
    ".backdrop{position:absolute;z-index:-1;width:100%;height:100%;overflow:visible}\n"
    ".lanes{position:sticky;top:0;z-index:1;background:#fff;margin:0 -24px 0 -68px;padding:2px 24px 0 68px}\n"
    ".mark{stroke:currentColor;stroke-width:1.5}.param{color:#14794f}.command{color:#8a6d3b}.lost{color:#6b7480}\n"
    ".through{stroke:currentColor;stroke-dasharray:2 3;opacity:.6}.through.param{stroke-dasharray:6 3;opacity:.9}\n"
    ".through.alarm{stroke-dasharray:none;stroke-width:1.5;opacity:.9}\n"
    "rect.squeezed{color:#fbf5e4}text.squeezed{color:#8a6d3b;font-style:italic}.zero{stroke:#c3c9d2}\n"
    "rect.magnified{color:#eef4fb}text.magnified{color:#1f6fb5;font-style:italic}\n"
    "figure{margin:6px 0 0}figcaption{font-size:13px;margin-bottom:2px}figcaption>*{background:#fff}\n"
    ".range{color:#59636f;margin:0 .4em}.line{white-space:nowrap;margin-right:.3em;cursor:default}\n"
    ".line:before{content:'\u2501 '}.frame+.note{margin-top:1em}\n"
    ".trace{fill:none;stroke:currentColor;stroke-width:1.4;stroke-linecap:round;stroke-linejoin:round;"
    "transform:translateX(.5px)}\n"
    "figure path{vector-effect:non-scaling-stroke}.gap{fill:#6b7480;stroke:#6b7480;opacity:.22}\n"
    ".odd{color:#d6009a}path.odd{fill:#d6009a30;stroke:currentColor}\n"
    "summary{cursor:pointer;margin:.5em 0}\n"
    "@media(max-width:700px){.wide{display:none}.title{font-size:11px}.frame{margin-left:60px;margin-right:14px}"
    ".lanes{margin:0 -14px 0 -60px;padding:2px 14px 0 60px}\n"
    ".prose tr{display:block;margin:.3em 0}.prose td{display:inline-block;padding:0 .7em 0 0}}\n"
    LINE(0, "#1f6fb5") LINE(1, "#e07b00") LINE(2, "#1b9e77") LINE(3, "#7d55b8") LINE(4, "#a6761d") LINE(5, "#17a2c7")
    LINE(6, "#1c2430") LINE(7, "#7f9c16") LINE(8, "#e06c8a") LINE(9, "#7b8591") LINE(10, "#0b4f4a") LINE(11, "#7a2e1d")
    "</style>\n";
// clang-format on
