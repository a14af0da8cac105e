/* Shared memory without a name, as sealed memfds. */
#include "hal/shared.h"

#include "hal/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int hal_shared_create(const char *label, size_t size, bool others_write, struct hal_region *region, int *fd)
{
    char name[96];
    snprintf(name, sizeof name, "tactus.%.80s", label);
    hal_fill_closed_streams();
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    const int failure = *fd < 0 ? errno : hal_region_map_file(region, *fd, 0, size);
    if (failure)
        return failure;
    const int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL | (others_write ? 0 : F_SEAL_FUTURE_WRITE);
    return fcntl(*fd, F_ADD_SEALS, seals) == 0 ? 0 : errno;
}

/* The lock keeps the pages from being swapped out, where this process may have one. */
int hal_shared_map(int fd, size_t size, struct hal_region *region)
{
    size = hal_page_round(size);
    struct stat file;
    const int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) != 0 || (size_t)file.st_size < size)
        return EPROTO;
    void *base = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (base == MAP_FAILED)
        return errno;
    *region = (struct hal_region){base, size};
    (void)mlock(base, size);
    madvise(base, size, MADV_DONTFORK);
    return 0;
}

int hal_shared_allow_writing(struct hal_region pages)
{
    if (mprotect(pages.base, pages.size, PROT_READ | PROT_WRITE) != 0)
        return errno;
    (void)hal_region_lock(pages);
    return 0;
}

/* Not through the C library, whose call a sanitizer takes for a write to every byte. */
void hal_shared_leave(struct hal_region pages)
{
    syscall(SYS_mmap, pages.base, pages.size, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0);
}
