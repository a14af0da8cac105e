/* Page-aligned regions: mapping, placing, locking and prefaulting them. */
#include "hal/memory.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <numaif.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    STACK_GAP = 256 * 1024,    /* wider than the frames that a task is likely to have */
    STACK_RESERVE = 32 * 1024, /* left untouched at the end of a stack that is not ours */
};

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

size_t hal_page_round(size_t size)
{
    return (size + page_size() - 1) & ~(page_size() - 1);
}

static int map(struct hal_region *region, size_t size, int protection, int flags, int fd, size_t offset)
{
    size = hal_page_round(size);
    void *base = mmap(NULL, size, protection, flags, fd, (off_t)offset);
    if (base == MAP_FAILED)
        return errno;
    *region = (struct hal_region){base, size};
    return 0;
}

int hal_region_map(struct hal_region *region, size_t size)
{
    return map(region, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int hal_stack_map(struct hal_region *stack, size_t size)
{
    struct hal_region whole = {0};
    int failure = map(&whole, STACK_GAP + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (failure)
        return failure;
    struct hal_region usable = {(char *)whole.base + STACK_GAP, whole.size - STACK_GAP};
    if (mprotect(usable.base, usable.size, PROT_READ | PROT_WRITE) != 0) {
        failure = errno;
        hal_region_unmap(whole);
        return failure;
    }
    *stack = usable;
    return 0;
}

void hal_stack_unmap(struct hal_region stack)
{
    if (stack.base)
        munmap((char *)stack.base - STACK_GAP, STACK_GAP + stack.size);
}

int hal_region_map_file(struct hal_region *region, int fd, size_t offset, size_t size)
{
    int failure;
    do
        failure = posix_fallocate(fd, (off_t)offset, (off_t)hal_page_round(size));
    while (failure == EINTR);
    return failure ? failure : map(region, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
}

void hal_region_unmap(struct hal_region region)
{
    if (region.base)
        munmap(region.base, region.size);
}

bool hal_region_place(struct hal_region region, int node)
{
    enum {
        WORD_BITS = sizeof(unsigned long) * CHAR_BIT,
        WORDS = 16,
        MAX_NODES = WORDS * WORD_BITS
    };
    if (node < 0 || node >= MAX_NODES)
        return false;
    unsigned long nodes[WORDS] = {0};
    nodes[node / WORD_BITS] = 1UL << (node % WORD_BITS);
    return mbind(region.base, region.size, MPOL_PREFERRED, nodes, MAX_NODES, MPOL_MF_MOVE) == 0;
}

/* Adding zero faults a page in for writing without disturbing a thread that is using it. */
__attribute__((no_sanitize("address", "thread"))) static void touch_for_writing(struct hal_region region)
{
    for (size_t at = 0; at < region.size; at += page_size())
        __atomic_fetch_add((volatile char *)region.base + at, 0, __ATOMIC_RELAXED);
}

int hal_region_lock(struct hal_region region)
{
    touch_for_writing(region); /* mlock alone leaves shared pages to fault once more when first written */
    return mlock(region.base, region.size) != 0 ? errno : 0;
}

static size_t stack_left(void)
{
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left > STACK_RESERVE && left <= size ? left - STACK_RESERVE : 0;
}

static struct hal_region pages_of(uintptr_t address, size_t size)
{
    uintptr_t first = address & ~(page_size() - 1);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the kernel's business, not an object's */
    return (struct hal_region){(void *)first, hal_page_round(address + size - first)};
}

__attribute__((noinline, no_sanitize("address"))) struct hal_region hal_stack_prefault(size_t size)
{
    size_t left = stack_left();
    size = size < left ? size : left;
    volatile char *below = alloca(size + 1);
    for (size_t depth = 0; depth <= size; depth += page_size())
        below[size - depth] = 0;
    return pages_of((uintptr_t)below, size);
}

/* Holding CAP_IPC_LOCK proves nothing inside a user namespace, so this tries to exceed the quota. */
static bool quota_applies(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return true;
    if (limit.rlim_cur == RLIM_INFINITY)
        return false;
    struct hal_region excess = {0};
    int failure = map(&excess, limit.rlim_cur + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
    hal_region_unmap(excess);
    return failure != 0;
}

int hal_lock_process(void)
{
    if (quota_applies())
        return ENOMEM;
    return mlockall(MCL_CURRENT | MCL_FUTURE) != 0 ? errno : 0;
}

static int prefault_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        /* Page by page where writable, since relocation has since made the start of such a segment read-only. */
        struct hal_region pages = pages_of(object->dlpi_addr + segment->p_vaddr, segment->p_memsz);
        madvise(pages.base, pages.size, MADV_POPULATE_READ);
        for (size_t at = 0; (segment->p_flags & PF_W) && at < pages.size; at += page_size())
            if (madvise((char *)pages.base + at, pages.size - at, MADV_POPULATE_WRITE) == 0 || errno != EINVAL)
                break;
    }
    return 0;
}

void hal_prefault_program(void)
{
    dl_iterate_phdr(prefault_object, NULL);
}

static int add_tls(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
    return 0;
}

size_t hal_tls_size(void)
{
    size_t total = 2 * page_size(); /* the thread's descriptor, and the loader's spare */
    dl_iterate_phdr(add_tls, &total);
    return total;
}
