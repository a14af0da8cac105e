/* Naming a finding's frames, with libbacktrace. */
#include "guard/symbols.h"

#include "base/text.h"

#include BACKTRACE_HEADER
#include <link.h>
#include <stdlib.h>
#include <string.h>

char *demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

static struct trace trace;

/* Missing debug information is no error here: the frame is then named by its symbol, or by its address. */
static void ignore_error(void *unused, const char *message, int number)
{
    (void)unused, (void)message, (void)number;
}

static int take_load_count(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = library->dlpi_adds;
    return 1;
}

/* A state knows only the libraries that were loaded when it was first used. It cannot be freed. */
static struct backtrace_state *current_state(void)
{
    static struct backtrace_state *state;
    static unsigned long long known_loads;
    unsigned long long loads = 0;
    dl_iterate_phdr(take_load_count, &loads);
    if (!state || loads != known_loads)
        state = backtrace_create_state(NULL, false, ignore_error, NULL);
    known_loads = loads;
    return state;
}

static void set_function(struct frame *frame, const char *name)
{
    char *demangled = strncmp(name, "_Z", 2) == 0 ? demangle(name, NULL, NULL, NULL) : NULL;
    text_format(frame->function, sizeof frame->function, "%s", demangled ? demangled : name);
    free(demangled);
}

/* When the trace is full its last frame is replaced, so that it still ends with the task. */
static int add_frame(void *unused, uintptr_t address, const char *file, int line, const char *function)
{
    (void)unused;
    trace.count += trace.count < TRACE_FRAMES;
    struct frame *frame = &trace.frames[trace.count - 1];
    Dl_info own = {0};
    Dl_info module = {.dli_fname = "?"};
    struct link_map *loaded = NULL;
    dladdr(&trace, &own);
    dladdr1((void *)address, &module, (void **)&loaded, RTLD_DL_LINKMAP); /* NOLINT(performance-no-int-to-ptr) */
    *frame = (struct frame){.line = line,
                            .module = module.dli_fname,
                            .offset = address - (loaded ? loaded->l_addr : 0),
                            .is_guards = module.dli_fbase == own.dli_fbase};
    text_format(frame->file, sizeof frame->file, "%s", file ? file : "");
    set_function(frame, function ? function : "");
    return 0;
}

/* For a C++ function with internal linkage, only the symbol has the class and the namespace. */
static void take_symbol(void *unused, uintptr_t address, const char *symbol, uintptr_t value, uintptr_t size)
{
    (void)unused, (void)address, (void)value, (void)size;
    struct frame *frame = &trace.frames[trace.count - 1];
    if (symbol && (!*frame->function || (strncmp(symbol, "_Z", 2) == 0 && !strstr(frame->function, "::"))))
        set_function(frame, symbol);
}

static void add_frames_at(struct backtrace_state *state, uintptr_t address)
{
    const size_t before = trace.count;
    if (state)
        backtrace_pcinfo(state, address, add_frame, ignore_error, NULL);
    if (trace.count == before)
        add_frame(NULL, address, NULL, 0, NULL);
    if (state)
        backtrace_syminfo(state, address, take_symbol, ignore_error, NULL);
}

const struct trace *symbols_trace(const struct finding *finding)
{
    struct backtrace_state *state = current_state();
    trace.count = 0;
    for (size_t i = 0; i < finding->depth; i++) {
        add_frames_at(state, finding->frames[i]);
        if (strcmp(trace.frames[trace.count - 1].function, "main") == 0)
            break;
    }
    return &trace;
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool frame_is_users(const struct frame *frame)
{
    if (frame->is_guards || begins_with(basename(frame->module), "libtactus.so"))
        return false;
    if (begins_with(frame->module, "/lib/") || begins_with(frame->module, "/lib64/") ||
        begins_with(frame->module, "/usr/lib/") || begins_with(frame->module, "/usr/lib64/"))
        return false;
    return !begins_with(frame->file, "/usr/") || begins_with(frame->file, "/usr/src/") ||
           !strstr(frame->file, "/include/");
}
