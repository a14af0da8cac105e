/* A library as a vendor might ship it. */
#include "plants.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static volatile int calls; /* counting keeps the last call from being a tail call */

/* It probes for an optional function, and that may be before the guard's constructors have run. */
__attribute__((constructor)) static void probe(void)
{
    calls = dlsym(RTLD_DEFAULT, "vendor_extension") == NULL && dlerror() != NULL;
}

void *vendor_allocate(void)
{
    void *memory = malloc(64);
    calls++;
    return memory;
}

void vendor_log(int value)
{
    printf("vendor %d\n", value);
    calls++;
}

void vendor_wait(void)
{
    usleep(1);
    calls++;
}

void vendor_lock(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}
