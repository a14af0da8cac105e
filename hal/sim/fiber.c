/* Fibers on the C library alone. makecontext enters a new stack, and sigsetjmp and siglongjmp switch after that, since
 * swapcontext would make a system call each time. */
#undef _FORTIFY_SOURCE /* its siglongjmp refuses to change stacks */

#include "hal/sim/fiber.h"

#include "hal/thread.h"

#include <ucontext.h>

/* The sanitizers have to be told of each switch. These are weak, since it may be only the program that has one. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */
#define WEAK __attribute__((weak, visibility("default")))
WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *base, size_t size);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **left_base, size_t *left_size);
WEAK void __asan_unpoison_memory_region(const volatile void *base, size_t size);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_destroy_fiber(void *fiber);
WEAK void *__tsan_get_current_fiber(void);
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming) */

/* makecontext passes only ints. */
static HAL_THREAD_LOCAL struct fiber *entering;

int fiber_create(struct fiber *fiber, size_t stack_bytes, void (*run)(void *argument), void *argument)
{
    *fiber = (struct fiber){.run = run, .argument = argument};
    int failure = hal_stack_map(&fiber->stack, stack_bytes);
    fiber->bounds = (struct hal_region){fiber->stack.base, stack_bytes};
    if (__tsan_create_fiber && !failure)
        fiber->identity = __tsan_create_fiber(0);
    return failure;
}

void fiber_destroy(struct fiber *fiber)
{
    if (__tsan_destroy_fiber)
        __tsan_destroy_fiber(fiber->identity);
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(fiber->stack.base, fiber->stack.size);
    hal_stack_unmap(fiber->stack);
}

/* ThreadSanitizer holds a signal back until the fiber that it interrupted runs on, and that one may sleep for good. */
static void block_signals(sigset_t *before)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, before);
}

/* Completes a switch to this fiber. */
static void arrive(struct fiber *fiber, void *fake_stack)
{
    if (__sanitizer_finish_switch_fiber) {
        struct hal_region *left = &fiber->came_from->bounds;
        __sanitizer_finish_switch_fiber(fake_stack, (const void **)&left->base, &left->size);
    } else if (__tsan_switch_to_fiber) {
        pthread_sigmask(SIG_SETMASK, &fiber->blocked_before, NULL);
    }
}

static void enter(void)
{
    struct fiber *fiber = entering;
    void (*run)(void *) = fiber->run;
    fiber->run = NULL;
    arrive(fiber, NULL);
    run(fiber->argument);
}

/* Inlined, so that ThreadSanitizer sees no function return between this and the switch. */
__attribute__((always_inline)) static inline void depart(struct fiber *from, struct fiber *to, void **fake_stack)
{
    if (__sanitizer_start_switch_fiber) {
        to->came_from = from;
        __sanitizer_start_switch_fiber(fake_stack, to->bounds.base, to->bounds.size);
    } else if (__tsan_switch_to_fiber) {
        block_signals(&to->blocked_before);
        from->identity = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(to->identity, 0);
    }
}

/* It never returns, so AddressSanitizer would never clear the red zones of its frame. */
__attribute__((noinline, no_sanitize("address"))) static void switch_to_new(struct fiber *from, struct fiber *to,
                                                                            void **fake_stack)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = to->stack.base, .ss_size = to->bounds.size};
    context.uc_link = NULL;
    makecontext(&context, enter, 0);
    entering = to;
    depart(from, to, fake_stack);
    setcontext(&context);
}

void fiber_switch(struct fiber *from, struct fiber *to)
{
    void *fake_stack = NULL;
    if (sigsetjmp(from->resume, false) != 0) {
        arrive(from, fake_stack);
    } else if (to->run) {
        switch_to_new(from, to, &fake_stack);
    } else {
        depart(from, to, &fake_stack);
        siglongjmp(to->resume, 1);
    }
}
