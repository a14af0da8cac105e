/* What the benchmarks of the black box, recording and replay share. */
#include "recordings.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct child child_start(const char *const *command)
{
    const struct child program = {.began_ns = now_ns(), .pid = fork_helper()};
    if (program.pid != 0)
        return program;
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    execv(command[0], (char *const *)command);
    _exit(127);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

struct child_cost child_wait(struct child program)
{
    int status;
    struct rusage usage;
    if (wait4(program.pid, &status, 0, &usage) != program.pid || status != 0)
        die("a program that was being timed has failed");
    return (struct child_cost){(double)(now_ns() - program.began_ns) / 1e9,
                               seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), (double)usage.ru_maxrss / 1024};
}

struct child recorder_start(const char *path)
{
    unlink(path);
    const struct child recorder = child_start(COMMAND(TACTUS, "record", LOOP_RUNTIME, "-o", path));
    while (access(path, F_OK) != 0)
        if (usleep(1000) == 0 && now_ns() - recorder.began_ns > 10 * TCT_S)
            die("tactus record has made no file");
    return recorder;
}

struct child_cost recorder_stop(struct child recorder)
{
    kill(recorder.pid, SIGINT);
    return child_wait(recorder);
}

uint64_t count_values(const char *path)
{
    struct tct_recording *recording;
    struct tct_error error;
    must(tct_recording_open(path, &recording, &error), &error);
    uint64_t count = 0;
    struct tct_topic topic;
    for (size_t i = 0; tct_recording_topic(recording, i, &topic) == TCT_OK; i++)
        count += topic.is_own ? 0 : topic.count;
    tct_recording_close(recording);
    return count;
}
