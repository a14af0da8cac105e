/* A library with far more in it than any program uses, as cuBLAS is. */
#include <tactus/tick.h>

char huge_data[32 << 20];

__attribute__((weak)) void on_huge_library_load(void); /* the program's */

__attribute__((constructor)) static void announce(void)
{
    if (on_huge_library_load)
        on_huge_library_load();
}

int huge_task(const struct tct_tick *tick, void *context)
{
    return 0;
}
