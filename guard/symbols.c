/* Naming a finding's frames, with libbacktrace. */
#include "guard/symbols.h"

#include "base/text.h"

#include BACKTRACE_HEADER
#include <errno.h>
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

struct module {
    uintptr_t address; /* that is looked for */
    const char *path;
    uintptr_t base;
};

static int find_module(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    struct module *module = argument;
    for (const ElfW(Phdr) *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        if (part->p_type == PT_LOAD && module->address - library->dlpi_addr - part->p_vaddr < part->p_memsz) {
            module->path = *library->dlpi_name ? library->dlpi_name : program_invocation_name;
            module->base = library->dlpi_addr;
            return 1;
        }
    }
    return 0;
}

/* Not with dladdr, which waits for a thread that is in a library's constructor, and that may be waiting for this one.
 */
static struct module module_at(uintptr_t address)
{
    struct module module = {address, "?", 0};
    dl_iterate_phdr(find_module, &module);
    return module;
}

/* When the trace is full its last frame is replaced, so that it still ends with the task. */
static int add_frame(void *unused, uintptr_t address, const char *file, int line, const char *function)
{
    (void)unused;
    trace.count += trace.count < TRACE_FRAMES;
    struct frame *frame = &trace.frames[trace.count - 1];
    const struct module module = module_at(address);
    *frame = (struct frame){.line = line,
                            .module = module.path,
                            .offset = address - module.base,
                            .is_hidden = module.base == module_at((uintptr_t)&trace).base ||
                                         (file && strstr(file, "/include/tactus/"))};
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
    trace.count = trace.gap_before = 0;
    for (size_t i = 0; i < finding->depth; i++) {
        if (finding->has_gap && i == FINDING_INNER_FRAMES)
            trace.gap_before = trace.count;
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

/* Clang links its sanitizers, with their allocator, into the program itself. */
static bool is_sanitizers(const char *function)
{
    static const char *const starts[] = {"__sanitizer",   "__asan",       "__tsan",
                                         "__interceptor", "operator new", "operator delete"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (begins_with(function, starts[i]))
            return true;
    return strcmp(function, "malloc") == 0 || strcmp(function, "free") == 0;
}

bool frame_is_users(const struct frame *frame)
{
    if (frame->is_hidden || is_sanitizers(frame->function) || begins_with(basename(frame->module), "libtactus.so"))
        return false;
    if (begins_with(frame->module, "/lib/") || begins_with(frame->module, "/lib64/") ||
        begins_with(frame->module, "/usr/lib/") || begins_with(frame->module, "/usr/lib64/"))
        return false;
    return !begins_with(frame->file, "/usr/") || begins_with(frame->file, "/usr/src/") ||
           !strstr(frame->file, "/include/");
}
