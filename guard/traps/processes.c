/* Traps for starting threads and processes, and for waiting for processes. */
#include "guard/traps/trap.h"

#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <threads.h>

/* clang-format off */
#define SPAWN(name)                                                                                            \
    TRAP(TRAP_SPAWNS, int, name,                                                                               \
         (pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *how, \
          char *const words[], char *const environment[]),                                                     \
         (pid, path, actions, how, words, environment))

TRAP(TRAP_SPAWNS, int, pthread_create,
     (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument), (thread, how, run, argument))
TRAP(TRAP_SPAWNS, int, thrd_create, (thrd_t *thread, thrd_start_t run, void *argument), (thread, run, argument))
TRAP(TRAP_SPAWNS, pid_t, fork, (void), ())
TRAP(TRAP_SPAWNS, int, system, (const char *command), (command))
TRAP(TRAP_SPAWNS, FILE *, popen, (const char *command, const char *mode), (command, mode))
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

TRAP(TRAP_SLEEPS, pid_t, wait, (int *status), (status))
TRAP_IF(!(options & WNOHANG), TRAP_SLEEPS, pid_t, waitpid, (pid_t pid, int *status, int options),
        (pid, status, options))
TRAP_IF(!(options & WNOHANG), TRAP_SLEEPS, int, waitid, (idtype_t sort, id_t id, siginfo_t *info, int options),
        (sort, id, info, options))
/* clang-format on */
