/* Fibers on the C library alone. makecontext enters a new stack, and sigsetjmp and siglongjmp switch after that, since
 * swapcontext would make a system call each time. */
#undef _FORTIFY_SOURCE /* its siglongjmp refuses to change stacks */

#include "hal/sim/fiber.h"

#include "hal/sanitizers.h"
#include "hal/thread.h"

#include <ucontext.h>

/* makecontext passes only ints. */
static HAL_THREAD_LOCAL struct fiber *entering;

int fiber_create(struct fiber *fiber, size_t stack_bytes, void (*run)(void *argument), void *argument)
{
    *fiber = (struct fiber){.run = run, .argument = argument};
    int failure = hal_stack_map(&fiber->stack, stack_bytes);
    fiber->bounds = (struct hal_region){fiber->stack.base, stack_bytes};
#if HAL_THREAD_SANITIZER
    fiber->identity = failure ? NULL : __tsan_create_fiber(0);
#endif
    return failure;
}

void fiber_destroy(struct fiber *fiber)
{
#if HAL_THREAD_SANITIZER
    __tsan_destroy_fiber(fiber->identity);
#elif HAL_ADDRESS_SANITIZER
    __asan_unpoison_memory_region(fiber->stack.base, fiber->stack.size);
#endif
    hal_stack_unmap(fiber->stack);
}

/* Tells AddressSanitizer that a switch to this fiber is complete. */
static void arrive(struct fiber *fiber, void *fake_stack)
{
#if HAL_ADDRESS_SANITIZER
    struct hal_region *left = &fiber->came_from->bounds;
    __sanitizer_finish_switch_fiber(fake_stack, (const void **)&left->base, &left->size);
#else
    (void)fiber, (void)fake_stack;
#endif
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
    (void)from, (void)to, (void)fake_stack;
#if HAL_ADDRESS_SANITIZER
    to->came_from = from;
    __sanitizer_start_switch_fiber(fake_stack, to->bounds.base, to->bounds.size);
#elif HAL_THREAD_SANITIZER
    from->identity = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->identity, 0);
#endif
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
