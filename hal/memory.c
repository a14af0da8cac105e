/* Page-aligned regions: mapping, placing, locking and prefaulting them. */
#include "hal/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <numaif.h>
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A library's segment that is larger than this holds a GPU's code or the like, which no loop will touch. */
static const size_t LARGEST_PREFAULTED_BYTES = (size_t)16 << 20;

/* How far the main thread's stack is extended before it is locked, where RLIMIT_STACK allows more. */
static const size_t LARGEST_MAIN_STACK_BYTES = (size_t)64 << 20;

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

int hal_file_reserve(int fd, size_t offset, size_t size)
{
    int failure;
    do
        failure = posix_fallocate(fd, (off_t)offset, (off_t)size);
    while (failure == EINTR);
    return failure;
}

int hal_region_map_file(struct hal_region *region, int fd, size_t offset, size_t size)
{
    const int failure = hal_file_reserve(fd, offset, hal_page_round(size));
    return failure ? failure : map(region, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
}

/* A file that grows past RLIMIT_FSIZE would end the process with a signal. */
int hal_region_map_sparse(struct hal_region *region, int fd, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < hal_page_round(size))
        return EFBIG;
    if (ftruncate(fd, (off_t)hal_page_round(size)) != 0)
        return errno;
    return map(region, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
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
    const volatile char zero = 0; /* Clang would turn the addition of a constant 0 into a load */
    for (size_t at = 0; at < region.size; at += page_size())
        __atomic_fetch_add((volatile char *)region.base + at, zero, __ATOMIC_RELAXED);
}

static bool is_locked(void *page)
{
    return msync(page, page_size(), MS_INVALIDATE) != 0 && errno == EBUSY;
}

bool hal_region_is_locked(struct hal_region region)
{
    return is_locked(region.base);
}

/* A region that is locked already is left so. Another kind of lock would split its mapping, and the C library takes a
 * split in the main thread's stack for that stack's end. */
int hal_region_lock(struct hal_region region)
{
    touch_for_writing(region); /* mlock alone leaves shared pages to fault once more when first written */
    if (is_locked(region.base) && is_locked((char *)region.base + hal_page_round(region.size) - page_size()))
        return 0;
    return mlock(region.base, region.size) != 0 ? errno : 0;
}

static struct hal_region pages_of(uintptr_t address, size_t size)
{
    uintptr_t first = address & ~(page_size() - 1);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the kernel's business, not an object's */
    return (struct hal_region){(void *)first, hal_page_round(address + size - first)};
}

/* Raises the limit if it can. A process that only holds CAP_IPC_LOCK may give that up later. */
static bool has_no_quota(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY)
        return true;
    return setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}) == 0;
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

size_t hal_lock_quota(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return quota_applies() ? limit.rlim_cur : SIZE_MAX;
}

static bool is_mapped(void *page)
{
    return mincore(page, page_size(), &(unsigned char){0}) == 0;
}

static char *near_top_of_main_stack(void)
{
    return pages_of(getauxval(AT_RANDOM), 1).base;
}

/* Has the kernel read the address, which extends a stack to there, and cannot crash. The call itself is invalid. */
static bool try_read(const void *address)
{
    return syscall(SYS_rt_sigprocmask, -1, address, NULL, NSIG / CHAR_BIT) == 0 || errno != EFAULT;
}

/* This takes address space but no memory. */
static void extend_main_stack(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    size_t size = hal_page_round(limit.rlim_cur < LARGEST_MAIN_STACK_BYTES ? limit.rlim_cur : LARGEST_MAIN_STACK_BYTES);
    while (size > 0 && !try_read(near_top_of_main_stack() - size))
        size -= page_size();
}

/* The main thread's stack grows from its lowest page. If that is locked, the growth counts against the quota, and
 * ends in SIGSEGV once the process has given up its privileges. Unlocking it splits the mapping, and from then on
 * pthread_getattr_np says that the stack ends there. So the stack has to be extended first. */
static void let_main_stack_grow(void)
{
    char *lowest = near_top_of_main_stack();
    while (is_mapped(lowest - page_size()))
        lowest -= page_size();
    munlock(lowest, page_size());
}

/* Returns the flags with which mlockall was told to lock future mappings, or 0 if it was not. */
static int future_lock_flags(void)
{
    struct hal_region fresh = {0};
    unsigned char is_present = 0;
    int flags = 0;
    if (hal_region_map(&fresh, 1) == 0 && is_locked(fresh.base) && mincore(fresh.base, 1, &is_present) == 0)
        flags = MCL_FUTURE | (is_present & 1 ? 0 : MCL_ONFAULT);
    hal_region_unmap(fresh);
    return flags;
}

/* Each mlockall replaces what earlier ones said of future mappings, so the program's own choice is repeated. */
int hal_lock_process(bool whole)
{
    const int future = whole && has_no_quota() ? MCL_FUTURE : future_lock_flags();
    if (quota_applies())
        return ENOMEM;
    if (!future)
        extend_main_stack();
    if (mlockall(MCL_CURRENT | (future & MCL_FUTURE) | (whole ? 0 : MCL_ONFAULT)) != 0)
        return errno;
    if (future)
        return mlockall(future) != 0 ? errno : 0;
    let_main_stack_grow();
    return 0;
}

static struct hal_region pages_of_segment(const struct dl_phdr_info *object, size_t index)
{
    const ElfW(Phdr) *segment = &object->dlpi_phdr[index];
    return pages_of(object->dlpi_addr + segment->p_vaddr, segment->p_type == PT_LOAD ? segment->p_memsz : 0);
}

static void prefault_segment(struct hal_region pages, bool is_writable)
{
    /* Linux before 5.14 has no such advice. There mlock does the same, and costs no quota if the pages are locked. */
    if (madvise(pages.base, pages.size, MADV_POPULATE_READ) != 0 && errno == EINVAL) {
        if (is_locked(pages.base))
            mlock(pages.base, pages.size);
        return;
    }
    /* Page by page, since relocation has since made the start of a writable segment read-only. */
    for (size_t at = 0; is_writable && at < pages.size; at += page_size())
        if (madvise((char *)pages.base + at, pages.size - at, MADV_POPULATE_WRITE) == 0 || errno != EINVAL)
            break;
}

struct wanted_code {
    hal_has_code_fn *lies_in;
    void *context;
};

static int prefault_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)size;
    const struct wanted_code *code = argument;
    bool is_wanted = !*object->dlpi_name; /* the program itself */
    for (size_t i = 0; i < object->dlpi_phnum && !is_wanted; i++)
        is_wanted = (object->dlpi_phdr[i].p_flags & PF_X) && code->lies_in(pages_of_segment(object, i), code->context);
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (is_wanted || segment->p_memsz <= LARGEST_PREFAULTED_BYTES))
            prefault_segment(pages_of_segment(object, i), segment->p_flags & PF_W);
    }
    return 0;
}

void hal_prefault_program(hal_has_code_fn *has_wanted_code, void *context)
{
    dl_iterate_phdr(prefault_object, &(struct wanted_code){has_wanted_code, context});
}

void hal_region_make_private(struct hal_region region, int fd, size_t offset)
{
    (void)mmap(region.base, region.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, fd, (off_t)offset);
}
