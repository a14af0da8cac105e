/* Stacks. */
#include "hal/stack.h"

#include "hal/thread.h"

#include <alloca.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
    /* A function that ran on a main thread has no larger frame, so it cannot step over this. */
    GUARD_BYTES = 8 * 1024 * 1024,
    RESERVE_BYTES = 16 * 1024, /* left unpainted at the end of a stack */
    SIGNAL_STACK_BYTES = 128 * 1024,
};

static const uint64_t PAINT = UINT64_C(0xa5a5a5a5a5a5a5a5);

int hal_stack_map(struct hal_region *stack, size_t size)
{
    size = hal_page_round(size);
    char *guard = mmap(NULL, GUARD_BYTES + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED)
        return errno;
    const struct hal_region usable = {guard + GUARD_BYTES, size};
    if (mprotect(usable.base, usable.size, PROT_READ | PROT_WRITE) != 0) {
        const int failure = errno;
        hal_stack_unmap(usable);
        return failure;
    }
    *stack = usable;
    return 0;
}

void hal_stack_unmap(struct hal_region stack)
{
    if (stack.base)
        munmap((char *)stack.base - GUARD_BYTES, GUARD_BYTES + stack.size);
}

/* It asks once for each thread. After a part of the main thread's stack has been locked, the C library says that the
 * stack ends above that part. */
static struct hal_region own_stack(void)
{
    static HAL_THREAD_LOCAL struct hal_region stack;
    pthread_attr_t attributes;
    if (!stack.base && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.base, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    return stack;
}

static size_t tls_bytes;

static void *measure_tls(void *unused)
{
    const struct hal_region stack = own_stack();
    tls_bytes = hal_page_round((uintptr_t)stack.base + stack.size - (uintptr_t)__builtin_frame_address(0));
    return unused;
}

/* The size depends on the libraries and on the loader's tunables, and is fixed when the program starts. The C library
 * tells it in no other way than by where a thread's first frame lies. */
static void probe_tls(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, measure_tls, NULL) == 0)
        pthread_join(thread, NULL);
}

size_t hal_tls_size(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe_tls);
    return tls_bytes;
}

/* It paints one page more than it returns. A main thread's stack whose lowest page is locked can grow only within
 * RLIMIT_MEMLOCK. */
__attribute__((noinline, no_sanitize("address", "thread"))) struct hal_region hal_stack_paint(size_t size)
{
    const struct hal_region stack = own_stack();
    const size_t page = hal_page_round(1);
    const size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack.base;
    if (left > stack.size || left < RESERVE_BYTES + 4 * page)
        return (struct hal_region){0};
    size = size < left - RESERVE_BYTES - 2 * page ? size : left - RESERVE_BYTES - 2 * page;

    const size_t words = (size + 2 * page) / sizeof PAINT;
    volatile uint64_t *lowest = alloca(words * sizeof PAINT);
    for (size_t word = words; word-- > 0;)
        lowest[word] = PAINT;
    const size_t skipped = hal_page_round((uintptr_t)lowest + page) - (uintptr_t)lowest;
    /* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it is the stack itself that is wanted */
    return (struct hal_region){(char *)lowest + skipped, words * sizeof PAINT - skipped};
}

__attribute__((no_sanitize("address", "thread"))) size_t hal_stack_used(struct hal_region painted)
{
    const volatile uint64_t *words = painted.base;
    size_t unused = 0;
    while (unused < painted.size / sizeof PAINT && words[unused] == PAINT)
        unused++;
    return painted.size - unused * sizeof PAINT;
}

int hal_signal_stack_install(struct hal_region *signal_stack)
{
    *signal_stack = (struct hal_region){0};
    stack_t present;
    if (sigaltstack(NULL, &present) == 0 && !(present.ss_flags & SS_DISABLE))
        return 0;
    const int failure = hal_stack_map(signal_stack, SIGNAL_STACK_BYTES);
    if (!failure)
        sigaltstack(&(stack_t){.ss_sp = signal_stack->base, .ss_size = signal_stack->size}, NULL);
    return failure;
}

void hal_signal_stack_remove(struct hal_region signal_stack)
{
    stack_t present;
    if (signal_stack.base && sigaltstack(NULL, &present) == 0 && present.ss_sp == signal_stack.base)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    hal_stack_unmap(signal_stack);
}

atomic_bool hal_threads_want_signal_stacks;

static pthread_key_t kept_key;

static void remove_kept(void *base)
{
    hal_signal_stack_remove((struct hal_region){base, hal_page_round(SIGNAL_STACK_BYTES)});
}

static void make_kept_key(void)
{
    pthread_key_create(&kept_key, remove_kept);
}

int hal_signal_stack_keep(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_kept_key);
    struct hal_region signal_stack;
    const int failure = hal_signal_stack_install(&signal_stack);
    return signal_stack.base ? pthread_setspecific(kept_key, signal_stack.base) : failure;
}
